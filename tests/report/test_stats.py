import numpy as np
import pytest
from report import simulation
from scipy import stats as reference
from sklearn import metrics
from sklearn.calibration import calibration_curve

from maryada.report.stats import Estimate, adjust_holm, bootstrap_scores, compute_reliability, run_paired_test

SKLEARN_METRICS = {
    "macro_f1": lambda targets, predicted_labels: metrics.f1_score(targets, predicted_labels, average="macro"),
    "weighted_f1": lambda targets, predicted_labels: metrics.f1_score(targets, predicted_labels, average="weighted"),
    "accuracy": metrics.accuracy_score,
}


def make_labels(skills, row_count=400, class_count=2):
    generator = np.random.default_rng(3)
    targets = generator.integers(class_count, size=row_count)
    return targets, simulation.simulate_predictions(
        generator, targets, generator.normal(size=row_count), skills, class_count
    )


def compute_binary_macro_f1(targets, predicted_labels, axis=-1):
    error_count = (targets != predicted_labels).sum(axis)
    doubled_true_positives = [2 * ((targets == label) & (predicted_labels == label)).sum(axis) for label in (0, 1)]
    return sum(count / (count + error_count) for count in doubled_true_positives) / 2


def compare_predictions(targets, first, second, levels=None, metric="macro_f1"):
    predicted_labels = np.vstack([first, second])
    scores = bootstrap_scores(targets, predicted_labels, np.zeros(predicted_labels.shape, bool), 2, metric)[0]
    first_levels, second_levels = levels or ({}, {})
    a, b = Estimate(scores[: len(first)], first_levels), Estimate(scores[len(first) :], second_levels)
    return a, b, run_paired_test(a, b, len(targets), int((predicted_labels != predicted_labels[0]).any(0).sum()))


@pytest.mark.parametrize("metric", SKLEARN_METRICS)
def test_scores_are_scikit_learns_on_all_rows_and_on_unseen_ones(metric):
    targets, predicted_labels = make_labels([0.5, 1.0], class_count=4)
    seen = np.random.default_rng(0).random(predicted_labels.shape) < 0.3
    all_rows, unseen = bootstrap_scores(targets, predicted_labels, seen, 5, metric)[
        :, :, 0
    ]  # the fifth class never occurs
    assert all_rows == pytest.approx([SKLEARN_METRICS[metric](targets, labels) for labels in predicted_labels])
    assert unseen == pytest.approx(
        [
            SKLEARN_METRICS[metric](targets[~mask], labels[~mask])
            for labels, mask in zip(predicted_labels, seen, strict=True)
        ]
    )


def test_the_interval_is_scipys_percentile_bootstrap():
    targets, predicted_labels = make_labels([0.6, 0.8, 1.0])
    actual = Estimate(simulation.bootstrap_macro_f1(targets, predicted_labels, 2, seed=0), {})
    expected = reference.bootstrap(
        (targets, *predicted_labels),
        lambda targets, *runs, axis: np.mean([compute_binary_macro_f1(targets, run) for run in runs], 0),
        paired=True,
        method="percentile",
        n_resamples=5000,
        random_state=0,
    )
    assert actual.interval == pytest.approx(tuple(expected.confidence_interval), abs=0.003)
    assert actual.standard_deviation == pytest.approx(
        reference.tstd([SKLEARN_METRICS["macro_f1"](targets, labels) for labels in predicted_labels])
    )


@pytest.mark.parametrize("skill_gap", [0.05, 0.1, 0.2])
def test_one_run_each_agrees_with_scipys_paired_tests(skill_gap):
    targets, (first, second) = make_labels([0.8 + skill_gap, 0.8], row_count=800)
    t_test = reference.ttest_rel((first == targets) * 1.0, (second == targets) * 1.0)
    actual = compare_predictions(targets, [first], [second], metric="accuracy")[2]
    assert actual.p == pytest.approx(t_test.pvalue, abs=0.02)
    assert actual.interval == pytest.approx(tuple(t_test.confidence_interval()), abs=0.002)
    permutation_test = reference.permutation_test(
        (first, second),
        lambda a, b, axis: compute_binary_macro_f1(targets, a) - compute_binary_macro_f1(targets, b),
        permutation_type="samples",
        n_resamples=1999,
        random_state=0,
    )
    actual = compare_predictions(targets, [first], [second])[2]
    assert actual.mean == pytest.approx(permutation_test.statistic) and actual.p == pytest.approx(
        permutation_test.pvalue, abs=0.05
    )


def test_dominant_seed_variance_gives_a_t_test_over_seeds():
    targets, predicted_labels = make_labels([0.3, 0.9, 1.5, 0.8, 0.1, 0.3, 1.0, 0.9], row_count=5000)
    a, b, paired = compare_predictions(
        targets, predicted_labels[:4], predicted_labels[4:], [{"seed": [0, 1, 2, 3]}] * 2
    )
    assert paired.p == pytest.approx(reference.ttest_rel(a.run_scores, b.run_scores).pvalue, abs=0.01)
    a, b, unpaired = compare_predictions(
        targets, predicted_labels[:4], predicted_labels[4:], [{"seed": [0, 1, 2, 3]}, {"seed": [4, 5, 6, 7]}]
    )
    assert unpaired.p == pytest.approx(
        reference.ttest_ind(a.run_scores, b.run_scores, equal_var=False).pvalue, abs=0.01
    )


def test_p_is_bounded_by_the_sign_test():
    targets, (predicted_labels,) = make_labels([0.8])
    assert compare_predictions(targets, [predicted_labels], [predicted_labels])[2] == (0, (0, 0), 1)
    corrected = predicted_labels.copy()
    corrected[np.flatnonzero(predicted_labels != targets)[:5]] ^= 1
    assert compare_predictions(targets, [corrected], [predicted_labels])[2].p == pytest.approx(
        reference.binomtest(5, 5).pvalue
    )


def test_holm_gives_the_textbook_values():
    assert adjust_holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert adjust_holm([0.6, 0.9]) == [1, 1] and adjust_holm([]) == []


def test_reliability_is_scikit_learns():
    generator = np.random.default_rng(0)
    confidence = np.append(generator.uniform(0.5, 1, 500), [0.5, 1.0])
    is_correct = generator.random(502) < confidence**2
    actual, (accuracy, mean_confidence) = (
        compute_reliability(confidence, is_correct),
        calibration_curve(is_correct, confidence, n_bins=10),
    )
    assert actual.accuracy == pytest.approx(accuracy) and actual.confidence == pytest.approx(mean_confidence)
    assert compute_reliability(np.array([0.95, 0.95, 0.55]), np.array([1, 0, 1])).error == pytest.approx(0.45)


def test_intervals_cover_about_95_percent():
    assert 0.92 <= simulation.estimate_coverage(400, row_count=150) <= 0.98


def test_about_5_percent_of_ties_are_rejected():
    assert 0.02 <= simulation.estimate_rejection_rate(400, row_count=150) <= 0.08


def test_seed_variance_is_not_significant_but_a_true_difference_is():
    assert simulation.estimate_rejection_rate(200, 150, seed_count=4, skill_sd=0.2) <= 0.10
    assert simulation.estimate_rejection_rate(50, 150, seed_count=4, skill_sd=0.2, include_run_variance=False) > 0.15
    assert simulation.estimate_rejection_rate(30, 150, seed_count=4, skill_sd=0.05, skill_gap=0.6) > 0.8


def test_no_resample_lacks_a_rare_class():
    targets = np.array([0] * 16 + [1])
    scores = bootstrap_scores(targets, np.zeros((1, 17), int), np.zeros((1, 17), bool), 2, "macro_f1")
    assert scores.max() < 0.5
