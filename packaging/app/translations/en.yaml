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
  language:
    name: Language
    description: The language of the sentences. It is Home Assistant's unless set.
  notify_urls:
    name: Notices go to
    description: Apprise's addresses, such as ntfys://ntfy.sh/a-long-random-topic. Without one, no notice is sent.
  notify_stations:
    name: Notices for these stations
    description: Their names. It is all of them unless set.
  notify_band:
    name: Notices from this band
    description: The least band of the index that is worth a notice, such as unhealthy. It is all bad air unless set.
  notify_quiet_hours:
    name: Quiet hours
    description: Such as 22:00-07:00. Only hazardous air is told then.
  notify_digest:
    name: Daily digest
    description: A time such as 07:00, for a notice with each station's outlook.
  notify_airing:
    name: Notices on airing
    description: Tell when the advice on a room's windows changes.
  broker:
    name: MQTT broker
    description: Such as mqtt://192.168.1.5. Leave it empty to use the Mosquitto broker app.
  username:
    name: MQTT user
    description: Only for a broker that you name here.
  password:
    name: MQTT password
    description: Only for a broker that you name here.
