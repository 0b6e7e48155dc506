"""The manual's bridge, between two Mosquittos. The far one, like The Things Stack, wants a login."""

import re
import subprocess
from pathlib import Path

from tests.mosquitto import Client, Daemon, Mosquitto, free_port, program, wait_for

UPLINKS = "v3/my-app@ttn/devices/porch/up"


def certificate(folder):
    key, cert = folder / "key.pem", folder / "cert.pem"
    command = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [program("openssl"), *command.split(), "-keyout", key, "-out", cert], check=True, capture_output=True
    )
    return key, cert


def test_uplinks_come_in_and_nothing_goes_out(tmp_path):
    manual = (Path(__file__).parents[3] / "docs" / "sensors.md").read_text(encoding="utf-8")
    bridge = re.search(r"```conf\n(connection .*?)```", manual, re.DOTALL)[1]
    login = (re.search(r"remote_username (.*)", bridge)[1], re.search(r"remote_password (.*)", bridge)[1])
    passwords = tmp_path / "passwords"
    subprocess.run([program("mosquitto_passwd"), "-b", "-c", passwords, *login], check=True)
    key, cert = certificate(tmp_path)
    tls_port = free_port()
    tls = [f"listener {tls_port} 127.0.0.1", f"certfile {cert}", f"keyfile {key}"]
    bridge = re.sub(r"address .*", f"address 127.0.0.1:{tls_port}", bridge)
    bridge = re.sub(r"bridge_cafile .*", f"bridge_cafile {cert}", bridge)
    with (
        Mosquitto(tmp_path, *tls, f"password_file {passwords}", anonymous=False) as far,
        Client(far, "#", login=login) as network,
        Mosquitto(tmp_path, bridge) as near,
        Client(near) as subscriber,
        Daemon(tmp_path / "agent", near),
    ):

        def forecast_after_an_uplink():
            network.publish(UPLINKS, {"uplink_message": {"decoded_payload": {"pm2_5": 12}}}, qos=0)
            return subscriber.json("edgeagent/porch/forecast")

        assert wait_for(forecast_after_an_uplink, "a forecast")[0]["current"] == 12
        assert {topic for topic, _, _ in network.messages} == {UPLINKS}
