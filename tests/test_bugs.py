from edgeagent.bugs import Bugs


def test_each_bug_is_logged_once_though_two_are_of_one_type(caplog):
    bugs = Bugs()
    for key in ("a", "b"):
        with bugs.contained("one part"):
            {}[key]
        with bugs.contained("another part"):
            {}[key]
    assert [text.split(" met")[0] for text in caplog.messages] == ["one part", "another part"]
    assert bugs.count == 4
