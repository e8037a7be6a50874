"""The experiments hold their papers' settings."""

from itertools import product

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser

from maryada.config.compose import Composer
from maryada.config.request import compose_request
from maryada.config.settings import compute_settings, flatten_config, to_stored_config

COMPOSER = Composer()


def compose_jobs(*overrides):
    """Return the flattened config of each job of a command, keyed by the job's sweep overrides."""
    sweep_parameters = COMPOSER.compose(overrides).hydra.sweeper.params or {}
    parsed = OverridesParser.create(COMPOSER.create_hydra().config_loader).parse_overrides(
        [f"{key}={value}" for key, value in sweep_parameters.items()]
    )
    choices = [
        [
            f"{override.key_or_group}={value}"
            for value in (override.sweep_string_iterator() if override.is_sweep_override() else [override.value()])
        ]
        for override in parsed
    ]
    return {
        " ".join(job_overrides): flatten_config(
            compose_request(COMPOSER, [*overrides, *job_overrides]).config.to_dict()
        )
        for job_overrides in product(*choices)
    }


def get_settings(request):
    return compute_settings(to_stored_config(request.config))


def get_values(config, keys):
    return [config.get(key) for key in keys.split()]


def test_paper_a():
    jobs = compose_jobs("experiment=hindi_to_marathi")
    lora = jobs["encoder=muril adapter=lora k=10"]
    assert len(jobs) == 24
    assert get_values(lora, "adapter.r adapter.alpha adapter.dropout adapter.targets") == [16, 32, 0.1, None]
    keys = "optimizer.lr schedule.shape schedule.warmup trainer.max_epochs"
    assert get_values(lora, keys) == [2e-4, "constant", 0.1, 5]
    assert jobs["encoder=muril adapter=full k=10"]["optimizer.lr"] == 2e-5
    overrides = ["experiment=hindi_to_marathi", "k=5", "data.split_seed=3"]
    source = flatten_config(compose_request(COMPOSER, overrides).source.config.to_dict())
    assert get_values(source, "data.name data.reader.split data.split_seed k") == ["hasoc_hindi", "paper", 0, "all"]
    assert get_values(lora, "shots.epochs shots.lr") == [5, None]


def test_paper_b():
    keys = (
        "data.max_length optimizer.lr schedule.warmup optimizer.weight_decay loss.gamma trainer.accumulate_grad_batches"
    )
    jobs = {
        name.removeprefix("row=tamil_focal_"): config for name, config in compose_jobs("experiment=tamil_focal").items()
    }
    defaults = [256, 1e-5, 0, 0.01, 2, 1]
    assert {name: get_values(config, keys) for name, config in jobs.items()} == {
        **dict.fromkeys(("muril_256", "xlmr", "indicbert_v3"), defaults),
        "muril_128": [128, *defaults[1:]],
        "muril_tuned": [128, 2e-5, 0.1, 0.02, 1, 1],
        "muril_tuned_accumulated": [128, 2e-5, 0.1, 0.02, 1, 2],
    }
    keys = "encoder.name seed early_stopping.patience"
    assert get_values(jobs["xlmr"], keys) == ["FacebookAI/xlm-roberta-base", 42, 10]


def test_paper_d():
    jobs = compose_jobs("experiment=tamil_baselines")
    classical = {name: config for name, config in jobs.items() if config["model.kind"] == "classical"}
    assert (len(jobs), len(classical)) == (9, 6) and classical == compose_jobs("experiment=tamil_baselines_classical")
    for name, config in jobs.items():
        assert config["sampling._target_"].endswith(".resampler") == ("resampled" in name)
        assert config["data.fit_on"] == ("train+val" if name in classical else "train")
    assert {config["model.features.characters"] for config in classical.values()} == {0}
    weighted = jobs["row=tamil_baselines_conv_resampled_weighted"]
    keys = "adapter.name data.max_length trainer.max_epochs loss.weighted"
    assert get_values(weighted, keys) == ["frozen", 64, 25, True]


@pytest.mark.parametrize("name", ["lora", "svm"])
def test_a_search_never_scores_the_test(name):
    jobs = compose_jobs(f"search={name}")
    assert len(jobs) > 1 and not any(config["test"] for config in jobs.values())


def test_paper_c_has_fourteen_different_runs():
    jobs = compose_jobs(experiment := "experiment=malayalam_augmentation")
    requests = [compose_request(COMPOSER, [experiment, *job_overrides.split()]) for job_overrides in jobs]
    assert len({repr(get_settings(request)) for request in requests}) == 14
    assert {(config["data.thin"], config["adapter.name"]) for config in jobs.values()} == {(0.25, "full")}


@pytest.mark.parametrize("name", COMPOSER.create_hydra().config_loader.get_group_options("experiment"))
def test_every_job_of_every_experiment_composes(name):
    jobs = compose_jobs(f"experiment={name}")
    assert len({repr(config) for config in jobs.values()}) == len(jobs)


def test_the_marathi_recipes_share_paper_as_hindi_stage():
    def get_source_settings(*overrides):
        return get_settings(compose_request(COMPOSER, overrides).source)

    paper = get_source_settings("experiment=hindi_to_marathi", "encoder=xlmr")
    assert paper == get_source_settings("experiment=best_hasoc_marathi")
    assert paper == get_source_settings("experiment=best_hasoc_marathi_shots")
    assert paper["data.split"] == "paper"


@pytest.mark.parametrize("corpus", ["hasoc_marathi", "tamil_abusive"])
def test_a_recipe_trains_its_members_and_their_ensemble(train, make_tiny_encoder, corpus):
    small_overrides = [
        "data=sample_tamil",
        f"encoder.name={make_tiny_encoder()}",
        "trainer.max_steps=1",
        "shots.steps=1",
        "source_split=null",
    ]
    *members, ensemble = train(f"experiment=best_{corpus}", *small_overrides, "source=sample_hindi", "data.fold=0")
    assert [member["run"] for member in ensemble.record["members"]] == list(dict.fromkeys(run.name for run in members))
    assert ensemble.metrics["test/rows"] == 40


def test_only_minilm_takes_the_rate_at_which_xlmr_collapses():
    def get_learning_rate(*overrides):
        return COMPOSER.compose(overrides).optimizer.lr

    assert get_learning_rate() == get_learning_rate("adapter=qlora") == get_learning_rate("encoder=muril") == 2e-4
    assert get_learning_rate("encoder=minilm") == 5e-4
    assert get_learning_rate("encoder=minilm", "experiment=hindi_to_marathi") == 2e-4


def test_only_minilm_defaults_to_the_plain_mean_and_any_named_head_comes_first():
    def get_head_name(*overrides):
        return COMPOSER.compose(overrides).head._target_.rpartition(".")[2]

    assert get_head_name() == get_head_name("encoder=muril") == "Standardised"
    assert get_head_name("encoder=minilm") == "Mean"
    assert get_head_name("encoder=minilm", "head=cls") == "FirstToken"
    assert get_head_name("encoder=minilm", "experiment=hindi_to_marathi") == "FirstToken"
