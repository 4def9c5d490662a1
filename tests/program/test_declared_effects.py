"""Every setting says what changing it does."""

import pytest

from ranchstack.components.effects import SECTION, Effect, rules_of
from ranchstack.components.settings import models_in
from ranchstack.program.config.settings import SECRET_EFFECTS, SECRETS, EnvironmentSettings


@pytest.mark.parametrize("model", dict.fromkeys(models_in(EnvironmentSettings)), ids=lambda model: model.__name__)
def test_each_setting_declares_its_effect(model):
    siblings = {field.alias for field in model.model_fields.values()}
    for name, field in model.model_fields.items():
        assert rules_of(field), f"Declare what changing {name} does: see components/effects.py."
        for rule in rules_of(field):
            assert rule != SECTION or any(models_in(field.annotation)), f"{name} is not a section"
            assert rule.words or rule.effect is Effect.ROUTINE
            assert bool(rule.way_out) is (rule.effect is Effect.FIXED)
            assert rule.unless in (None, *siblings)
            for text in (rule.words, rule.consent or "", *rule.covers):
                text.format(cluster="", name="", distribution="", workers="")


def test_each_secret_declares_its_effect_and_none_relies_on_the_record():
    assert SECRET_EFFECTS.keys() == SECRETS.keys()
    assert all(rule.own_guard or rule.effect in (Effect.ROUTINE, Effect.RESTART) for rule in SECRET_EFFECTS.values())
