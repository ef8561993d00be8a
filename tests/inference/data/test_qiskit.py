"""Qiskit's results and states."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import may_refuse

import gibbsym as gs


def test_a_lone_circuit_is_measured_in_the_setting_that_it_names(peer):
    qiskit = peer("qiskit")
    backend = peer("qiskit.providers.basic_provider").BasicSimulator()
    circuit = qiskit.QuantumCircuit(2, name="XX")  # |++>, turned to the Z basis, is |00>
    level, right = gs.GibbsManifold(["XI", "IX", "ZI", "IZ"]), [1, 1, 0, 0]
    circuit.measure_all()
    result = backend.run(circuit, shots=1000, seed_simulator=0).result()
    assert_allclose(gs.estimate(level, gs.read_sample(result)).expectations, right, atol=0.1)


def test_the_states_of_a_parameter_sweep_are_not_pooled(peer):
    qiskit, primitives = map(peer, ("qiskit", "qiskit.primitives"))
    circuit = qiskit.QuantumCircuit(2)
    circuit.rx(qiskit.circuit.Parameter("angle"), 0)
    circuit.measure_all()
    result = (
        primitives.StatevectorSampler(seed=0).run([(circuit, [[0.0], [np.pi]])], shots=100).result()
    )
    with pytest.raises(gs.GibbsymError):
        gs.read_sample(result)


def test_a_density_matrix_of_qiskit_keeps_its_sites(peer):
    DensityMatrix = peer("qiskit.quantum_info").DensityMatrix
    weights = [0.4, 0.3, 0.2, 0.1]
    rho = DensityMatrix(np.diag(weights), dims=(4,)).expand(DensityMatrix(np.diag([0.9, 0.1])))
    with may_refuse():
        assert np.diag(gs.information.reduced(rho, [0])).real.tolist() == pytest.approx(weights)


def test_counts_are_a_sample(peer):
    counts = peer("qiskit.result").Counts({"00": 30, "01": 70})
    post = gs.estimate(gs.GibbsManifold(["ZI"]), gs.read_sample(counts))
    assert post.linear("ZI")[0] == pytest.approx(-0.4)


def tomography(peer, turns):
    """The tomography of a known state, in which each measurement first applies some gates."""
    qiskit, library = map(peer, ("qiskit", "qiskit_experiments.library.tomography"))
    state, circuits = qiskit.QuantumCircuit(1), []
    state.u(1.0, 0.5, 0, 0)
    for gates in turns:
        circuits.append(qiskit.QuantumCircuit(1))
        for gate in gates:
            getattr(circuits[-1], gate)(0)
    basis = library.basis.LocalMeasurementBasis("own", circuits)
    experiment = library.StateTomography(state, measurement_basis=basis, analysis=None)
    backend = peer("qiskit.providers.basic_provider").BasicSimulator()
    circuits = qiskit.transpile(experiment.circuits(), backend)
    data = peer("qiskit_experiments.framework").ExperimentData(experiment)
    data.add_data(backend.run(circuits, shots=4000, seed_simulator=0).result())
    return data


def test_tomography_in_another_order_of_the_pauli_matrices(peer):
    sample = gs.read_sample(tomography(peer, [["h"], ["sdg", "h"], []]))
    bloch = [np.sin(1) * np.cos(0.5), np.sin(1) * np.sin(0.5), np.cos(1)]
    assert_allclose(
        gs.estimate(gs.GibbsManifold(list("XYZ")), sample).expectations, bloch, atol=0.06
    )


@pytest.mark.parametrize("third", [["t", "h"], ["s", "h"]], ids=["tilted", "minus Y"])
def test_tomography_in_another_basis_is_refused(peer, third):
    with pytest.raises(gs.GibbsymError, match="from_projectors"):
        gs.read_sample(tomography(peer, [[], ["h"], third]))
