"""The coverage of the intervals and the rejection rate of the tests, on simulated systems with known scores.

`python tests/report/simulation.py` prints the table in docs/report.md.
"""

from itertools import product

import numpy as np
from scipy.special import ndtr

from maryada.report.stats import Estimate, bootstrap_scores, run_paired_test
from maryada.runs.metrics import compute_metric

BINARY_PRIORS = np.array([0.65, 0.35])
EIGHT_CLASS_PRIORS = np.array([5011, 1276, 497, 392, 336, 299, 207, 163]) / 8181  # the 2022 Tamil corpus
SKILL = 0.85  # 80% accuracy


def simulate_predictions(generator, targets, difficulty, skills, class_count):
    """Each run is correct with probability Φ(skill). All runs share `difficulty`, and one system's share more noise."""
    system_noise, run_noise = generator.normal(size=len(targets)), generator.normal(size=(len(skills), len(targets)))
    run_difficulty = np.sqrt(0.7) * difficulty + np.sqrt(0.15) * (system_noise + run_noise)
    wrong_labels = (targets + generator.integers(1, class_count, run_difficulty.shape)) % class_count
    return np.where(run_difficulty < np.asarray(skills)[:, None], targets, wrong_labels)


def bootstrap_macro_f1(targets, predicted_labels, class_count, seed):
    return bootstrap_scores(
        targets, predicted_labels, np.zeros(predicted_labels.shape, bool), class_count, "macro_f1", seed
    )[0]


def estimate_coverage(trial_count, row_count, priors=BINARY_PRIORS, run_count=1):
    generator, class_count, accuracy = np.random.default_rng(0), len(priors), ndtr(SKILL)
    true_score = compute_metric(
        priors[:, None] * np.where(np.eye(class_count), accuracy, (1 - accuracy) / (class_count - 1)) * 1e6, "macro_f1"
    )
    covered_count = 0
    for trial in range(trial_count):
        targets = generator.choice(class_count, row_count, p=priors)
        predicted_labels = simulate_predictions(
            generator, targets, generator.normal(size=row_count), [SKILL] * run_count, class_count
        )
        low, high = Estimate(bootstrap_macro_f1(targets, predicted_labels, class_count, trial), {}).interval
        covered_count += low <= true_score <= high
    return covered_count / trial_count


def estimate_rejection_rate(
    trial_count,
    row_count,
    priors=BINARY_PRIORS,
    seed_count=1,
    draw_count=1,
    skill_sd=0.0,
    skill_gap=0.0,
    include_run_variance=True,
    alpha=0.05,
):
    """Each seed and each draw adds normal noise with standard deviation `skill_sd` to a system's skill."""
    generator, class_count = np.random.default_rng(1), len(priors)
    seed_indices, draw_indices = map(list, zip(*product(range(seed_count), range(draw_count)), strict=True))
    levels = {"seed": seed_indices, "shot_seed": draw_indices} if include_run_variance else {}

    def sample_skills(mean):
        return mean + sum(
            generator.normal(0, skill_sd * (level_count > 1), level_count)[indices]
            for level_count, indices in ((seed_count, seed_indices), (draw_count, draw_indices))
        )

    rejected_count = 0
    for trial in range(trial_count):
        targets, difficulty = generator.choice(class_count, row_count, p=priors), generator.normal(size=row_count)
        predicted_labels = np.vstack(
            [
                simulate_predictions(generator, targets, difficulty, sample_skills(skill), class_count)
                for skill in (SKILL + skill_gap, SKILL)
            ]
        )
        first, second = (
            Estimate(scores, levels)
            for scores in np.split(bootstrap_macro_f1(targets, predicted_labels, class_count, trial), 2)
        )
        disagreement_count = int((predicted_labels != predicted_labels[0]).any(0).sum())
        rejected_count += run_paired_test(first, second, row_count, disagreement_count).p < alpha
    return rejected_count / trial_count


if __name__ == "__main__":
    for row_count, priors in ((80, BINARY_PRIORS), (375, BINARY_PRIORS), (375, EIGHT_CLASS_PRIORS)):
        coverage = estimate_coverage(2000, row_count, priors)
        rejection_rate = estimate_rejection_rate(2000, row_count, priors)
        print(
            f"{row_count} rows, {len(priors)} classes, one run: covers {coverage:.1%}, rejects {rejection_rate:.1%}",
            flush=True,
        )
    coverage = estimate_coverage(2000, 375, run_count=3)
    rejection_rate = estimate_rejection_rate(2000, 375, seed_count=3)
    print(f"375 rows, 3 seeds without run variance: covers {coverage:.1%}, rejects {rejection_rate:.1%}", flush=True)
    for seed_count, draw_count in ((3, 1), (5, 1), (3, 3)):
        rejection_rate, rows_only_rate = (
            estimate_rejection_rate(2000, 375, BINARY_PRIORS, seed_count, draw_count, 0.1, include_run_variance=include)
            for include in (True, False)
        )
        title = f"375 rows, {seed_count} seeds x {draw_count} draws"
        print(f"{title}: rejects {rejection_rate:.1%}; over rows alone {rows_only_rate:.1%}", flush=True)
    for seed_count in (1, 3, 5):
        rejection_rate = estimate_rejection_rate(2000, 375, seed_count=seed_count, skill_sd=0.1, alpha=0.005)
        print(f"375 rows, {seed_count} seeds, at the level 0.5%: rejects {rejection_rate:.2%}", flush=True)
