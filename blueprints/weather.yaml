blueprint:
  name: "edgeagent: publish the weather forecast"
  description: Hands a weather entity's hourly forecast to edgeagent over MQTT, with its units, once an hour.
  domain: automation
  input:
    weather:
      name: Weather
      description: An entity that has an hourly forecast.
      selector:
        entity:
          filter: {domain: weather, supported_features: [weather.WeatherEntityFeature.FORECAST_HOURLY]}
    topic:
      name: Topic
      description: For one station alone, add a slash and its id.
      default: edgeagent/_weather
      selector:
        text:

mode: queued
variables:
  weather: !input weather
triggers:
  # Shortly before the hour, when edgeagent makes its forecast.
  - trigger: time_pattern
    minutes: 50
  - trigger: homeassistant
    event: start
  - trigger: state
    entity_id: !input weather
    from: unavailable
conditions:
  - condition: template
    value_template: "{{ not is_state(weather, 'unavailable') }}"
actions:
  - action: weather.get_forecasts
    target: {entity_id: !input weather}
    data: {type: hourly}
    response_variable: reply
  - action: mqtt.publish
    data:
      topic: !input topic
      qos: 1
      retain: true
      payload: >
        {{ {'issued': utcnow().isoformat(timespec='seconds'),
            'forecast': reply[weather].forecast[:60],
            'attribution': 'Open-Meteo' if weather in integration_entities('open_meteo') else state_attr(weather, 'attribution'),
            'temperature_unit': state_attr(weather, 'temperature_unit'),
            'pressure_unit': state_attr(weather, 'pressure_unit'),
            'wind_speed_unit': state_attr(weather, 'wind_speed_unit'),
            'precipitation_unit': state_attr(weather, 'precipitation_unit')} | to_json }}
