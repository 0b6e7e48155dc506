import pytest

from edgeagent.sources.sensors.names import names_group, parse_name

NAMES = {
    "pm25": "pm25, PM2.5, pm_2_5, pm02, PM₂.₅, massConcentrationPm2p5, pm2_5_atm, PM2.5 (μg/m³) raw, "
    "particulate_matter__2_5__m_concentration, pm_25m_weight_concentration, sensor.core_300s_pm2_5, "
    "co2_meter_pm25, 3d_printer_pm2_5, aqi_monitor_pm25, pm25_density, pms5003_pm2_5",
    "pm1": "pm1, PM1_0, pm_1_0, pm01, PM1.0_CF1_ug/m3, pm__1__m_weight_concentration",
    "pm10": "pm10, pm_10_0, pm10.0_cf_1, particulate_matter_100m_concentration",
    "co": "co, CO (mg/m3), carbon_monoxide",
    "co2": "co2, rco2, CarbonDioxide, scd41_co2_ppm",
    "temperature": "temp, tempf, TempC_SHT, bme280_temperature, living_room_temperature, temperature_2m",
    "humidity": "RH, relativeHumidity, Humidity_%, relative_humidity_2",
    "pressure": "barometric_pressure, pressure_hPa",
    "wind_speed": "wind_avg_km_h, WSPM, windspeedmph",
    None: "pm_2_5um, pm02Count, NCPM2_5, PB2.5, pmc_2_5, pm__2_5__m_number_concentration, pm2.5_aqi, "
    "aqi_pm25, pm25_24h, pm25_avg_24h_ch1, daily_pm25, max_pm25, pm25batt1, pm25_co2, pm25/pm10, pm4_0, "
    "estimated_pm10_0_ug_m3, particulate_matter_10m_concentration, porch_pm2_5_forecast, eCO2, country, "
    "cpu_temp, internal_temperature, device_temperature, dew_point_temperature, color_temp, temp_max, "
    "absolute_humidity, vapor_pressure, wind_max_m_s, fan_speed, dailyrain, rain_rate, temperature_offset",
}


@pytest.mark.parametrize("quantity", NAMES)
def test_names(quantity):
    for text in NAMES[quantity].split(", "):
        name = parse_name(text)
        assert (name and name.quantity) == quantity, text


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        ("pm25", "pm25_corrected"),
        ("pm2_5_atm", "pm2_5_cf_1"),
        ("outdoor_temperature", "indoor_temperature"),
        ("pressure", "sea_level_pressure"),
    ],
)
def test_ranks(better, worse):
    assert parse_name(better).rank < parse_name(worse).rank


def test_the_device_is_what_surrounds_the_quantity():
    devices = [
        parse_name(text).device for text in ("sensor.hall_air_pm_2_5", "pm2_5_kitchen", "patio_pm2_5_2")
    ]
    assert devices == ["hall_air", "kitchen", "patio_2"]


def test_a_name_made_to_backtrack_gets_an_answer():
    assert names_group("sht11 " * 32 + "air")
    assert not names_group("sht11 " * 32 + "x")
