"""Each tool's layout. The rows are made up."""

import pytest

from edgeagent.errors import UsageError

T = "2025-03-14T10:00:00Z"
LATER = "2025-03-14T11:00:00Z"
HOME = f"""entity_id,state,last_changed
sensor.hall_pms5003_pm2_5,4,{T}
sensor.hall_pms5003_pm2_5,unavailable,{LATER}
sensor.hall_bme280_temperature,21.5,{T}
sensor.hall_humidity,40,{T}
sensor.hall_cpu_temperature,55,{T}
sensor.patio_pm25,9,{T}
sensor.patio_pm25_aqi,50,{T}
sensor.roof_temperature,3,{T}
"""


def test_home_assistant_groups_entities_by_device(read):
    result = read(HOME)
    assert result.rows == [f"{T},hall_pms5003,4,21.5,40", f"{T},patio,9,,"]
    assert "dropped 1 pm25 value: not a number (line 3: 'unavailable')" in result.notes
    assert "skipped 2 rows of 'sensor.hall_cpu_temperature', 'sensor.patio_pm25_aqi'" in result.notes
    assert "for want of PM2.5: 'roof'" in result.notes


@pytest.mark.parametrize(
    "entities",
    [
        ("hall_air_pm_2_5", "hall_air_temperature"),
        ("node_sds0x1_pm2_5", "node_am2301_temperature"),
        ("box_raw_pm2_5", "box_temperature", "box_pm2_5"),
        ("box_pm2_5_2", "box_temperature_2", "box_temperature"),
    ],
)
def test_entities_of_one_device(read, entities):
    rows = "".join(f"sensor.{entity},{i},{T}\n" for i, entity in enumerate(entities, 1))
    assert read("entity_id,state,last_changed\n" + rows).values == [{"pm25": 1, "temperature": 2}]


def test_entities_can_be_named(read):
    columns = {"pm25": "sensor.patio_pm25", "temperature": "sensor.roof_temperature"}
    assert read(HOME, columns=columns).rows == [f"{T},patio,9,3"]
    unknown = f"entity_id,state,last_changed\nsensor.dust,7,{T}\n"
    with pytest.raises(UsageError, match=r"no PM2\.5.*'sensor\.dust'.*--column pm25="):
        read(unknown)
    assert read(unknown, columns={"pm25": "sensor.dust"}).rows == [f"{T},dust,7"]


def test_influx_tables_with_different_headers(read):
    bounds = "2025-01-01T00:00:00Z,2026-01-01T00:00:00Z"
    result = read(
        "#group,false,false,true,true,false,false,true,true,true\n#default,_result,,,,,,,,\n"
        ",result,table,_start,_stop,_time,_value,_field,_measurement,location\n"
        f",,0,{bounds},{T},12.5,pm25,air,porch\n,,1,{bounds},{T},3,pm25,air,shed\n"
        f",,2,{bounds},{T},-60,rssi,air,shed\n\n#datatype,string,long\n"
        ",result,table,_field,_time,_value,location\n"
        f",,3,humidity,{T},70,porch\n"
    )
    assert result.rows == [f"{T},porch,12.5,70", f"{T},shed,3,"]


@pytest.mark.parametrize("tag", ["_measurement", "floor"])
def test_an_influx_tag_splits_only_sensors_that_report_side_by_side(read, tag):
    def export(*rows):
        return f"_time,_value,_field,{tag}\n" + "".join(f"2025-03-14 {h}:00,1,pm25,{t}\n" for h, t in rows)

    assert list(read(export((10, "up"), (11, "down"), (12, "up"))).stations) == ["down", "up"]
    assert list(read(export((10, "v1"), (11, "v1"), (12, "v2"))).stations) == ["porch"]


def test_home_assistant_through_influx(read):
    result = read(
        "_time,_value,_field,_measurement,domain,entity_id\n"
        f"{T},6,value,µg/m³,sensor,hall_pm2_5\n{T},2.5,friendly_name,µg/m³,sensor,hall_pm2_5\n"
        f"{T},41,value,°F,sensor,hall_temperature\n"
    )
    assert result.rows == [f"{T},hall,6,5"]


def test_influx_1_and_its_aggregates(read):
    assert read("name,time,mean_pm25\nair,1741946400000000000,6\n").rows == [f"{T},porch,6"]


def test_openaq_converts_each_rows_unit(read):
    rows = ["1,pm25,µg/m³,7", "2,no2,ppm,0.01", "3,o3,ppb,10", "4,co,mg/m³,0.4", "5,temperature,f,50"]
    result = read(
        "location_id,location,datetime,sensors_id,parameter,units,value\n"
        + "".join(f"8,Quay,2025-03-14T18:00:00+07:00,{row}\n" for row in rows)
    )
    expected = {"pm25": 7, "no2": 18.82, "o3": 19.63, "co": 400, "temperature": 10}
    assert result.values == [pytest.approx(expected, abs=0.01)]
    assert (list(result.stations), result.times) == (["Quay"], [T])


def test_airnow_keeps_valid_raw_values(read):
    result = read(
        "Site,Parameter,Date (LT),NowCast Conc.,AQI,Raw Conc.,Conc. Unit,QC Name\n"
        "Quay,PM2.5 - Principal,2025-03-14 12:00 AM,9,50,7,UG/M3,Valid\n"
        "Quay,PM2.5 - Principal,2025-03-14 01:00 AM,9,50,985,UG/M3,Suspect\n"
        "Quay,PM2.5 - Principal,2025-03-14 12:00 PM,9,50,8,UG/M3,Valid\n"
    )
    assert result.rows == ["2025-03-13T23:00:00Z,Quay,7", "2025-03-14T11:00:00Z,Quay,8"]


@pytest.mark.parametrize(
    "header",
    [
        "time_stamp,temperature_a,pm2.5_cf_1_a,pm2.5_alt,pm2.5_atm_a,pm2.5_atm_b",
        "time_stamp,temperature,pm2.5_cf_1,pm2.5_alt_a,pm2.5_a,pm2.5_b",
        "UTCDateTime,current_temp_f,pm2_5_cf_1,pm2.5_aqi_atm,pm2_5_atm,pm2_5_atm_b",
    ],
)
def test_purpleair_channels(read, header):
    pairs = ["10,12", "0,80", "1500,9", ",7"]
    result = read(
        header + "".join(f"\n2025/03/14T1{i}:00:00z,41,99,99,{pair}" for i, pair in enumerate(pairs))
    )
    assert result.pm25 == [11, 80, 9, 7]
    assert result.values[0]["temperature"] == 5
    assert "left out channel A in 2 rows" in result.notes


def test_a_plantower_log_is_not_in_fahrenheit(read):
    assert read(f"timestamp,pm2_5_atm,temperature\n{T},5,41\n").values == [{"pm25": 5, "temperature": 41}]


def test_sensor_community_joins_the_sensors_of_one_location(read):
    start = "sensor_id;sensor_type;location;timestamp"
    result = read(
        {
            "a.csv": f"{start};P1;durP1;P2\n1011;SDS011;5;{T};9;;4\n1021.0;SDS011;6;{T};8;;3\n",
            "b.csv": f"{start};pressure;pressure_sealevel;temperature\n12;BME280;5;{T};99000.5;101000;7\n",
        }
    )
    assert result.rows == [f"{T},1011,4,9,7,990.005", f"{T},1021,3,8,,"]


def test_two_sensors_at_one_place_stay_apart(read):
    result = read(f"time,location,sensor,pm25\n{T},yard,a,1\n{T},yard,b,2\n{T},shed,a,3\n")
    assert result.rows == [f"{T},shed,3", f"{T},yard-a,1", f"{T},yard-b,2"]


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("pm02_corrected,pm02,pm003Count", "1,2,3", {"pm25": 2}),
        ("pm25_corrected,raw_pm25", "1,2", {"pm25": 2}),
        ("pm2.5_atm,pm2.5_cf_1", ",2", {"pm25": 2}),
        ("pm25,PM2.5", "2,2", {"pm25": 2}),
        ("PM2.5 (mg/m3),CO (mg/m³)", "0.012,1.5", {"pm25": 12, "co": 1500}),
        ("pm25,temp,temp_unit", "2,41,F", {"pm25": 2, "temperature": 5}),
        ("pm25,status,unit,co,status,unit", "2,V,ugm-3,1,V,mgm-3", {"pm25": 2, "co": 1000}),
        ("pm25,temperature,rh", "2 µg/m³,41 °F,50%", {"pm25": 2, "temperature": 5, "humidity": 50}),
        ("pm25,temperature", "2,77", {"pm25": 2, "temperature": 25}),
        ("pm25,wd", "2,NNW", {"pm25": 2, "wind_direction": 337.5}),
        ("yard_pm25,shed_temp,yard_temp", "2,3,4", {"pm25": 2, "temperature": 4}),
        ("pm25,shed_temp,yard_temp", "2,3,4", {"pm25": 2}),
    ],
)
def test_wide_columns(read, header, cells, expected):
    assert read(f"time,{header}\n{T},{cells}\n").values == [expected]


@pytest.mark.parametrize("rivals", [("sds011_pm25", "sps30_pm25"), ("PM2.5", "pm25_value"), ("a", "b")])
def test_an_unclear_pm25_column_is_asked_for(read, rivals):
    text = f"time,{','.join(rivals)}\n{T},1,2\n"
    with pytest.raises(UsageError, match=f"{rivals[0]}.*{rivals[1]}.*--column pm25="):
        read(text)
    assert read(text, columns={"pm25": rivals[1].upper()}).pm25 == [2]


def test_a_column_that_is_nowhere_is_an_error(read):
    with pytest.raises(UsageError, match="nothing is called 'dust'"):
        read(f"time,pm25\n{T},1\n", columns={"pm25": "dust"})


def test_an_unknown_unit_is_asked_for(read):
    text = f"time,parameter,value,unit\n{T},pm25,50,ug/kg\n"
    with pytest.raises(UsageError, match="unknown unit 'ug/kg', which --unit pm25=UNIT"):
        read(text)
    assert read(text, units={"pm25": "ug/m3"}).pm25 == [50]


def test_home_assistants_changes_are_held_but_not_into_an_outage_nor_from_an_hourly_mean(read):
    states = {"08:00": 2, "10:10": 3, "14:10": 4, "15:30": "unavailable", "19:10": 5}
    rows = [f"sensor.hall_pm2_5,{state},2025-03-14T{time}:00Z\n" for time, state in states.items()]
    result = read("entity_id,state,last_changed\n" + "".join(reversed(rows)))
    assert [reading.on_change for reading in result.readings] == [False, True, False, True]
    assert not any(reading.on_change for reading in read(result.csv).readings)


def test_epa_sites_and_monitors_stay_apart(read):
    header = "Site Num,POC,Parameter Name,Date Local,Time Local,Date GMT,Time GMT,Sample Measurement"
    rest = "PM2.5 - Local Conditions,2025-03-14,04:00,2025-03-14,10:00,7,Micrograms/cubic meter (LC)"
    result = read(f"{header},Units of Measure\n0010,1,{rest}\n0010,3,{rest}\n0011,1,{rest}\n")
    assert result.rows == [f"{T},{station},7" for station in ("0010-1", "0010-3", "0011-1")]


@pytest.mark.parametrize(
    ("header", "cells", "others"),
    [
        ("PM<sub>2.5</sub> particulate matter (Hourly measured),status,unit", "7,R,ugm-3 (Ref.eq)", {}),
        ("AirQualityStation,AirPollutant,Concentration,UnitOfMeasurement", "a,PM2.5,7,µg/m3", {}),
        ("PM2.5 (ug/m3),AT (degree C),WS (m/s),BP", "7,12,3,700", {"temperature": 12, "wind_speed": 3}),
        ("PM2_5(ug/m3),Temperature(F),Temperature(C)", "7,68,20.2", {"temperature": 20.2}),
        ("PM2.5 CH1(ug/m3),PM2.5 24h CH1(ug/m3)", "7,9", {}),
    ],
)
def test_headers_of_networks_and_consoles(read, header, cells, others):
    assert read(f"time,{header}\n{T},{cells}\n").values == [{"pm25": 7} | others]


def test_purpleair_gives_a_formula_in_the_header(read):
    header = "time_stamp,temperature,pm2.5_alt|pm2.5_alt = C * (0.00030418*N1 + 0.0018512*N2)"
    assert read(f"{header}\n{T},32,7\n").rows == [f"{T},porch,7,0"]


def test_sensor_community_counts_are_no_concentration(read):
    result = read(f"sensor_id;sensor_type;timestamp;P1;P2\n1;PPD42NS;{T};822;310\n2;SDS011;{T};9;5\n")
    assert result.rows == [f"{T},2,5,9"]
    assert "dropped 1 row: 'sensor_type' is 'PPD42NS'" in result.notes
