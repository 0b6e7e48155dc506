configuration:
  threshold:
    name: Threshold
    description: The air counts as bad when PM2.5 is above this value, in µg/m³. The default is 35.
  aqi_scale:
    name: Air quality index
    description: The air quality index to use. The default is us-epa.
  advice_for:
    name: Advice for
    description: Choose sensitive for children, and for people with asthma or a similar condition. The default is everyone.
  epa_correction:
    name: Humidity correction
    description: Correct PM2.5 with the US EPA's formula for Plantower sensors. By default only PurpleAir sensors are corrected.
  language:
    name: Language
    description: The language of the summaries, the advice and the notices. The default is Home Assistant's language.
  notify_urls:
    name: Notices go to
    description: Addresses in Apprise's format, such as ntfys://ntfy.sh/a-long-random-topic. Without one, no notice is sent.
  notify_stations:
    name: Notices for these stations
    description: The names of the stations to send notices about. The default is all stations.
  notify_band:
    name: Notices from this band
    description: The lowest band of the index that causes a notice, such as unhealthy. By default all bad air does.
  notify_quiet_hours:
    name: Quiet hours
    description: A period such as 22:00-07:00 in which only the worst band of the index causes a notice.
  notify_digest:
    name: Daily digest
    description: A time such as 07:00 for a daily notice with the outlook of each station.
  notify_airing:
    name: Notices on airing
    description: Send a notice when the advice on airing a room changes.
  broker:
    name: MQTT broker
    description: An address such as mqtt://192.168.1.5. Leave it empty to use the Mosquitto broker app.
  username:
    name: MQTT user
    description: Needed only if you set the MQTT broker above.
  password:
    name: MQTT password
    description: Needed only if you set the MQTT broker above.
