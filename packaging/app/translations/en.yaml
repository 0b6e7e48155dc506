configuration:
  threshold:
    name: Threshold
    description: The PM2.5, in µg/m³, above which air counts as bad. 35 unless set.
  aqi_scale:
    name: Air quality index
    description: The scale of the index. us-epa unless set.
  advice_for:
    name: Advice for
    description: Choose sensitive for children, and for those with asthma or the like. It is everyone unless set.
  epa_correction:
    name: Humidity correction
    description: Correct PM2.5 by the US EPA's formula for Plantower sensors.
  broker:
    name: MQTT broker
    description: Such as mqtt://192.168.1.5. Leave it empty to use the Mosquitto broker app.
  username:
    name: MQTT user
    description: Only for a broker that you name here.
  password:
    name: MQTT password
    description: Only for a broker that you name here.
