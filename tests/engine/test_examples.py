"""The built-in networks against published figures, and the generators against their names."""

import numpy as np
import pytest

from peakbound_engine.errors import InvalidNetworkError
from peakbound_engine.examples import load_example


def joint(network):
    operands = []
    for table in range(len(network.variables)):
        scope = network.tables.scope_of(table)
        operands += [network.tables.values_of(table).reshape(network.sizes[scope]), scope.tolist()]
    return np.einsum(*operands, range(len(network.variables)))


def test_the_most_probable_state_of_asia():
    network, evidence = load_example("Asia")
    assert evidence == {}
    assert joint(network).max() == pytest.approx(0.290362, abs=5e-7)
    assert joint(network)[..., 0].sum() == pytest.approx(0.4359706)


def test_burglary_when_both_neighbours_call():
    mass = joint(load_example("burglary").network)[..., 0, 0].sum(axis=(1, 2))
    assert mass[0] / mass.sum() == pytest.approx(0.284, abs=5e-4)


def test_family_out_with_the_light_on_and_no_bark():
    mass = joint(load_example("family-out").network)[:, :, 0, :, 1].sum(axis=(1, 2))
    assert mass[0] / mass.sum() == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize("stem", ["skewed-40-3-0.2", "faults-10-20-3", "diagnosis-30-60-10-5"])
def test_the_seed_decides_the_example(stem):
    first, again, other = (load_example(f"{stem}-{seed}") for seed in (1, 1, 2))
    assert first.network.content_hash == again.network.content_hash != other.network.content_hash
    assert first.evidence == again.evidence != other.evidence


def test_skewed_has_its_stated_shape():
    network, evidence = load_example("skewed-300-4-0.2-1")
    assert np.diff(network.tables.scope_starts).tolist() == [1, 2, 3, 4] + [5] * 296
    assert len(evidence) == 120
    assert network.tables.values.min() > 0
    assert np.median(network.tables.values.reshape(-1, 2).max(axis=1)) > 0.95


def test_findings_are_drawn_from_the_network():
    """With nearly deterministic rows, findings drawn any other way would mostly be absurd."""
    for seed in range(10):
        network, evidence = load_example(f"skewed-12-3-0.001-{seed}")
        place = [slice(None)] * 12
        for name, state in evidence.items():
            index = network.index_of(name)
            place[index] = network.state_index(index, state)
        assert joint(network)[tuple(place)].sum() > 0.1


def test_faults_observes_every_sensor():
    network, evidence = load_example("faults-15-30-4-1")
    assert list(evidence) == [f"sensor_{number}" for number in range(30)]
    assert network.tables.scope_of(44)[:-1].max() < 15
    assert network.tables.values_of(44)[1] == 0.02


def test_diagnosis_has_popular_causes_and_a_balanced_case():
    network, evidence = load_example("diagnosis-200-1000-40-12-1")
    parent_counts = [len(gate.parents) for gate in network.gates]
    assert (len(parent_counts), min(parent_counts), max(parent_counts)) == (1000, 3, 40)
    uses = np.bincount(np.concatenate([gate.parents for gate in network.gates]))
    assert uses.max() > 5 * np.median(uses)
    assert sorted(evidence.values()) == ["negative"] * 12 + ["positive"] * 12


@pytest.mark.parametrize(
    ("name", "finding_count"),
    [("skewed-1-9-1-0", 0), ("faults-1-1-1-0", 1), ("diagnosis-1-1-1-1-0", 1)],
)
def test_the_smallest_sizes_work(name, finding_count):
    assert len(load_example(name).evidence) == finding_count


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("aisa", "Did you mean 'asia'"),
        ("skewed-300", "must have the form skewed-VARIABLES-PARENTS-ALPHA-SEED"),
        ("skewed-0-4-0.2-1", "VARIABLES must be a whole number from 1 to 200,000; got '0'"),
        ("skewed-9-4-nan-1", "ALPHA must be a number"),
        ("skewed-300-40-0.2-1", "too large"),
        ("faults-3-5-4-1", "4 parents per sensor, but has only 3 faults"),
        ("diagnosis-9-5-3-6-1", "6 positive findings, but has only 5 findings"),
        ("diagnosis-200000-200000-200000-1-1", "too large"),
    ],
)
def test_bad_names_are_explained(name, message):
    with pytest.raises(InvalidNetworkError, match=message):
        load_example(name)
