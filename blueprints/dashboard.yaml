# Paste into a new dashboard's raw configuration editor. Replace "porch" with your outdoor station and
# "bedroom" with your room. It uses Home Assistant's own cards only.
title: Air
views:
  - title: Air
    icon: mdi:weather-hazy
    cards:
      - type: markdown
        content: |
          {% set harmful = states('sensor.porch_caution') | int(0) >= 2 %}
          {% set level = 'bad' if harmful else states('sensor.porch_outlook') %}
          {% set kind = {'clear': 'success', 'watch': 'info', 'warning': 'warning', 'bad': 'error'} %}
          {% if level in kind %}
          <ha-alert alert-type="{{ kind[level] }}" title="{{ 'Bad air' if harmful else level | capitalize }}">{{ state_attr('sensor.porch_outlook', 'summary') }}</ha-alert>

          {{ state_attr('sensor.porch_outlook', 'advice') or '' }}
          {% else %}
          No outlook: the sensor or edgeagent is not working.
          {% endif %}
      - type: entities
        title: Outside
        entities:
          - {entity: sensor.porch_caution, name: "Caution, from 0 to 5"}
          - {entity: sensor.porch_peak_today, name: PM2.5 peak today}
          - {entity: sensor.porch_peak_tomorrow, name: PM2.5 peak tomorrow}
          - {entity: sensor.porch_risk_24h, name: Risk of bad air in 24 h}
          - {entity: sensor.porch_episode_start, name: Bad air starts}
          - {entity: sensor.porch_episode_end, name: Bad air ends}
          - {entity: sensor.porch_best_daytime, name: Best daytime hours}
          - {entity: sensor.porch_sensor_health, name: Sensor}
      - type: markdown
        title: Airing
        content: |
          {{ state_attr('sensor.bedroom_airing', 'reason') or 'No advice.' }}

          {{ state_attr('sensor.bedroom_indoor_share', 'summary') or '' }}
      - type: markdown
        title: PM2.5, next 24 hours
        content: |
          {% set hours = state_attr('sensor.porch_pm25_peak', 'forecast') or [] -%}
          {% set top = (hours | map(attribute='pm25') | list + [35]) | max -%}
          | Hour | µg/m³ | Range | |
          | :-- | --: | :-: | :-- |
          {% for hour in hours[::2] -%}
          | {{ as_local(as_datetime(hour.time)).strftime('%a %H:%M') }} | {{ hour.pm25 | round | int }} | {{ hour.low | round | int }} to {{ hour.high | round | int }} | {{ '█' * (10 * hour.pm25 / top) | round | int }} |
          {% endfor %}
      - type: history-graph
        title: The last two days
        hours_to_show: 48
        entities:
          - {entity: sensor.porch_outlook, name: Outlook}
          - {entity: sensor.porch_caution, name: Caution}
          - {entity: sensor.porch_aqi, name: Air quality index}
