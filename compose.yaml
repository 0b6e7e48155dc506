# edgeagent beside a Mosquitto of its own. Sensors log in on port 1883 as `edgeagent`, with MQTT_PASSWORD.
services:
  edgeagent:
    build: .
    init: true
    restart: unless-stopped
    depends_on: [mosquitto]
    environment:
      EDGEAGENT_BROKER: mqtt://mosquitto
      EDGEAGENT_USERNAME: edgeagent
      EDGEAGENT_PASSWORD: ${MQTT_PASSWORD:?choose one, and write MQTT_PASSWORD=... into the file .env}
      TZ: ${TZ:-UTC}
    ports: ["8321:8321"]
    volumes: ["edgeagent:/data"]
    logging: &rotated
      driver: json-file
      options: {max-size: 1m, max-file: "3"}

  mosquitto:
    image: docker.io/library/eclipse-mosquitto:2
    restart: unless-stopped
    environment:
      MQTT_PASSWORD: ${MQTT_PASSWORD:?choose one, and write MQTT_PASSWORD=... into the file .env}
    command:
      - sh
      - -ec
      - |
        cd /mosquitto/data
        rm -f passwords
        mosquitto_passwd -b -c passwords edgeagent "$$MQTT_PASSWORD"
        chown -R mosquitto:mosquitto .
        printf '%s\n' 'listener 1883' "password_file $$PWD/passwords" \
          'persistence true' "persistence_location $$PWD/" 'autosave_interval 300' \
          'max_queued_messages 500000' 'max_queued_bytes 100000000' 'max_packet_size 1048576' >mosquitto.conf
        exec mosquitto -c mosquitto.conf
    ports: ["1883:1883"]
    volumes: ["mosquitto:/mosquitto/data"]
    logging: *rotated

volumes:
  edgeagent:
  mosquitto:
