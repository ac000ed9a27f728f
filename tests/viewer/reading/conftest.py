import pytest

from tests.stand_ins import film, stand_in_for_models


@pytest.fixture(autouse=True)
def scored(monkeypatch):
    """No view is drawn either, as these tests are about the list and the form."""
    monkeypatch.setattr("core.session.viewport.Viewport.request_view", lambda *_: None)
    return stand_in_for_models(monkeypatch)


@pytest.fixture
def morning(tmp_path):
    for number, (name, score) in enumerate((("Adams", 10), ("Brown<b>", 90), ("Clark", 30), ("Davis", 20))):
        film(tmp_path / "morning" / name[0], score, name, str(9 - number))
    return tmp_path / "morning"
