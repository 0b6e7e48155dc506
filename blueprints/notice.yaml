blueprint:
  name: "edgeagent: morning and warning notices"
  description: >
    Sends a station's summary and advice each morning, when the outlook rises, and when harmful air comes or
    gets worse, be it from PM2.5, dust or a gas.
  domain: automation
  input:
    outlook:
      name: Outlook
      description: Such as sensor.porch_outlook.
      selector:
        entity:
          filter: {integration: mqtt, domain: sensor, device_class: enum}
    notify:
      name: Notify action
      description: Such as notify.mobile_app_my_phone.
      default: notify.notify
      selector:
        text:
    morning:
      name: Send a morning notice
      default: true
      selector:
        boolean:
    morning_time:
      name: Time of the morning notice
      default: "07:00:00"
      selector:
        time:
    lowest_level:
      name: Warn from this level up
      default: warning
      selector:
        select:
          options: [watch, warning, bad, never]
    quiet_hours:
      name: Quiet after a warning
      description: >
        Bad air that comes this soon after a warning, or after the last bad air, gets no second notice, unless
        its caution is 3 or more.
      default: 3
      selector:
        number: {min: 0, max: 24, unit_of_measurement: h}

mode: queued
variables:
  outlook: !input outlook
  lowest_level: !input lowest_level
  quiet_hours: !input quiet_hours
  levels: [clear, watch, warning, bad, never]
triggers:
  - trigger: time
    id: morning
    at: !input morning_time
    enabled: !input morning
  - trigger: state
    entity_id: !input outlook
conditions:
  - condition: template
    # A restart passes through unavailable, which is no level, and so it sends no notice.
    value_template: >
      {% set before, after = trigger.get('from_state'), trigger.get('to_state') %}
      {% if trigger.id == 'morning' %}
        {{ has_value(outlook) }}
      {% elif before and after and before.state in levels and after.state in levels %}
        {% set old, new = levels.index(before.state), levels.index(after.state) %}
        {% set caution = after.attributes.get('caution') or 0 %}
        {% set level_rose = new > old and new >= levels.index(lowest_level) %}
        {% set harm_rose = caution >= 2 and caution > (before.attributes.get('caution') or 0) %}
        {% set foretold = before.state == 'warning' and after.state == 'bad' and caution <= 2
             and lowest_level != 'bad' and now() - before.last_changed < timedelta(hours=quiet_hours) %}
        {{ (level_rose or harm_rose) and lowest_level != 'never' and not foretold }}
      {% else %}
        {{ false }}
      {% endif %}
actions:
  - action: !input notify
    data:
      title: "{{ state_attr(outlook, 'friendly_name') }}"
      message: "{{ state_attr(outlook, 'summary') }} {{ state_attr(outlook, 'advice') or '' }}"
