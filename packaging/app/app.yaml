# `make app` adds the version and the languages, and writes this as config.yaml.
name: edgeagent
slug: edgeagent
description: PM2.5 forecasts for your air-quality sensors, made on this machine
arch: [aarch64, amd64]
services: ["mqtt:want"]  # not "need", since the broker may be elsewhere
homeassistant_api: true
ingress: true
panel_icon: mdi:weather-hazy
panel_title: Air forecast
panel_admin: false
backup: cold  # a copy of a database in use may be torn
timeout: 30
map:
  - type: app_config
options: {}
schema:
  threshold: float(1,2000)?
  aqi_scale: list(us-epa|eu-eaqi|cn-hj633|in-naqi)?
  advice_for: list(everyone|sensitive)?
  epa_correction: bool?
  language: list(LANGUAGES)?
  notify_urls: ["password?"]
  notify_stations: ["str?"]
  notify_band: str?
  notify_quiet_hours: str?
  notify_digest: str?
  notify_airing: bool?
  broker: str?
  username: str?
  password: password?
