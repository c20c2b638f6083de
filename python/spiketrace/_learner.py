"""A compiled model, and the ways to get one."""

from __future__ import annotations

import dataclasses
import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _checks
from ._arrays import Array, as_array
from ._batches import Batches
from ._devices import device_options
from ._fit import FitListener, Metric, native_metrics, progress_bar
from ._gpu_array import GpuArray, native_input, on_gpu
from ._module import Module, native_model
from ._native import core
from ._report import CompilationReport, TraceGraph
from ._results import Epoch, ExecutionTrace, Result, Score, Tape, result_of, score_of
from ._rule import Rule, as_rule, from_native
from ._settings import Optimizer, Schedule, optimizer_from
from ._shapes import ShapeLike, sizes_of
from ._value import Operand, Value, unwrap
from .logic import ProgramLoss

Loss: TypeAlias = Callable[[Value, Value], Operand]
Reduction: TypeAlias = Literal["mean", "sum"]
_NO_NAMES: tuple[str, ...] = ()


class Learner:
    """A compiled model, with its parameters, the state of its stream and its optimiser.

    Get one from `compile` or `load`. It serves every batch size and sequence length. Calls release
    the GIL and stop on Ctrl-C; threads that share a learner take turns.
    """

    def __init__(self, native: core.Learner) -> None:
        if not isinstance(native, core.Learner):
            raise TypeError("get a Learner from spiketrace.compile or spiketrace.load")
        self._native = native
        self._graph = TraceGraph(native.report())
        self._rule = from_native(native.rule())
        self._warned: set[str] = set()
        self._step_warning = _step_warning(self._rule, self.optimizer)

    def grad(
        self,
        x: ArrayLike,
        targets: ArrayLike | None,
        mask: ArrayLike | None = None,
        reduction: Reduction = "mean",
        carry: bool = False,
        *,
        per_step: bool | None = None,
        record: Iterable[str] = (),
        record_spikes: Iterable[str] = (),
        keep_outputs: bool = True,
        grads_on_device: bool = False,
    ) -> Result:
        """Computes the loss of a batch of sequences, and its gradient under the learner's rule.

        Args:
            x: The input, [time, batch, ...], of any real type. Numbers keep their values, and are
                not turned into spikes.
            targets: [time, batch, ...], or [batch, ...] to apply at every unmasked step.
            mask: [time, batch]: the weight of each step's loss. Where it is 0, the target is
                ignored.
            reduction: "mean" divides by max(sum of the mask, 1), and "sum" does not.
            carry: Continues from the learner's states and traces, and keeps the new ones. Otherwise
                the call starts fresh and leaves them alone. A window ends where the call ends.
            per_step: Whether the targets have a time axis. It is needed only if their shape could
                be read either way.
            record: What to return for every step, in `Result.recorded`: paths of states, and names
                given to `spiketrace.record`.
            record_spikes: Names of the same kind, to return as lists of spikes in `Result.spikes`.
            keep_outputs: False leaves `Result.outputs` empty, so that memory stays constant.
            grads_on_device: Leaves each gradient on the GPU, as a `GpuArray`.
        """
        options = _options(carry, record, record_spikes, keep_outputs, reduction)
        options.grads_on_device = _checks.flag("grads_on_device", grads_on_device)
        return result_of(self._native.grad(native_batch(x, targets, mask, per_step), options))

    def evaluate(
        self,
        x: ArrayLike,
        targets: ArrayLike | None,
        mask: ArrayLike | None = None,
        reduction: Reduction = "mean",
        carry: bool = False,
        *,
        per_step: bool | None = None,
        record: Iterable[str] = (),
        record_spikes: Iterable[str] = (),
        keep_outputs: bool = True,
    ) -> Result:
        """Computes the outputs and the loss, without a gradient.

        The arguments are those of `Learner.grad`. With `carry` it clears the traces, as
        `Learner.run` does.
        """
        options = _options(carry, record, record_spikes, keep_outputs, reduction)
        return result_of(self._native.evaluate(native_batch(x, targets, mask, per_step), options))

    def train(
        self,
        x: ArrayLike,
        targets: ArrayLike | None,
        mask: ArrayLike | None = None,
        reduction: Reduction = "mean",
        carry: bool = False,
        *,
        per_step: bool | None = None,
        record: Iterable[str] = (),
        record_spikes: Iterable[str] = (),
        keep_outputs: bool = True,
    ) -> Result:
        """Computes the gradient as `Learner.grad` does, and lets the optimiser apply it."""
        options = _options(carry, record, record_spikes, keep_outputs, reduction)
        return result_of(self._native.train(native_batch(x, targets, mask, per_step), options))

    def run(
        self,
        x: ArrayLike,
        carry: bool = False,
        *,
        record: Iterable[str] = (),
        record_spikes: Iterable[str] = (),
        keep_outputs: bool = True,
        outputs_on_device: bool = False,
    ) -> Result:
        """Simulates the model on `x`, [time, batch, ...], with no loss and no learning.

        With `carry` it clears the traces, since they would miss these steps. `outputs_on_device`
        leaves the outputs on the GPU, as a `GpuArray`, which also happens if `x` is there. The
        other arguments are those of `Learner.grad`.
        """
        options = _options(carry, record, record_spikes, keep_outputs)
        options.outputs_on_device = _checks.flag("outputs_on_device", outputs_on_device)
        return result_of(self._native.run(native_batch(x), options))

    def simulate(
        self,
        steps: int,
        batch: int = 1,
        carry: bool = False,
        *,
        record: Iterable[str] = (),
        record_spikes: Iterable[str] = (),
        keep_outputs: bool = False,
    ) -> Result:
        """Calls `Learner.run` with `steps` steps of zeros, for a network that drives itself."""
        shape = _checks.integer("steps", steps), _checks.integer("batch", batch)
        silence = np.broadcast_to(False, (*shape, *self._native.input_dims()))
        return self.run(
            silence, carry, record=record, record_spikes=record_spikes, keep_outputs=keep_outputs
        )

    def forward(
        self,
        x: ArrayLike,
        carry: bool = False,
        *,
        input_grads: bool = False,
        training: bool = True,
        record: Iterable[str] = (),
    ) -> Result:
        """Computes the outputs, and keeps a `Result.tape` to give to `Learner.backward`.

        Use the pair when the loss is computed elsewhere, such as in PyTorch.

        Args:
            input_grads: Lets `backward` give `Result.input_grads`. Under an online rule they are
                exact only within a window.
            training: False runs the model as `run` does, so without dropout.
        """
        flags = _checks.flag("input_grads", input_grads), _checks.flag("training", training)
        options = _options(carry, record, (), True)
        return result_of(self._native.forward(native_batch(x), options, *flags))

    def backward(
        self,
        x: ArrayLike | Tape,
        output_grads: ArrayLike,
        carry: bool = False,
        *,
        record: Iterable[str] = (),
        grads_on_device: bool = False,
    ) -> Result:
        """Computes the parameters' gradient for a loss that was computed elsewhere.

        Args:
            x: A tape from `Learner.forward`, so that the gradient is for the states and random
                numbers of that call. Or the input, on which it runs the model again, with new
                random numbers.
            output_grads: dLoss/dOutput, [time, batch, ...].
            grads_on_device: Leaves each gradient on the GPU. With a tape, `output_grads` must then
                be on the GPU too.
        """
        options = _options(carry, record, (), True)
        options.grads_on_device = _checks.flag("grads_on_device", grads_on_device)
        if not isinstance(x, Tape):
            batch = native_batch(x, as_array(output_grads, "output_grads"))
            return result_of(self._native.backward(batch, options))
        if carry or _names(record):
            raise ValueError("with a tape, give carry and record to forward, not to backward")
        if not grads_on_device:
            return result_of(self._native.backward_from(x, output_grads))
        given = on_gpu(output_grads)
        if given is None:
            raise ValueError("output_grads is on the host; move it, or leave grads_on_device out")
        return result_of(self._native.backward_on_device(x, given))

    def step(
        self,
        x: ArrayLike,
        target: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        *,
        record: Iterable[str] = _NO_NAMES,
        training: bool = True,
    ) -> Result:
        """Takes one step of the learner's stream, on arrays with no time axis.

        With a target, it trains if an optimiser is set, and otherwise returns the gradient of this
        step's loss. With no target, it only advances the states and traces. Under a window of k,
        the weights change every k steps. bptt sees only this step, and warns of that once.

        Args:
            x: The input, [batch, ...].
            target: [batch, ...]. The label -1 means that a sample has none.
            mask: [batch]: the weight of each sample's loss. Where it is 0, the target is ignored.
            record: As for `Learner.grad`.
            training: False switches dropout off, as in `Learner.run`. The step still learns.
        """
        if self._step_warning and target is not None:
            self._warn_of_steps()
        names = None if record is _NO_NAMES else _names(record)
        trains = training is True or _checks.flag("training", training)
        return Result(self._native.step(x, target, mask, names, trains))

    def predict(
        self,
        x: ArrayLike,
        *,
        max_delay: int = 64,
        record: Iterable[str] = (),
        training: bool = True,
    ) -> Result:
        """Takes one step and returns its outputs. `Learner.learn` may give its target later.

        Args:
            max_delay: How many further steps may be predicted before this one stops waiting for its
                target.
        """
        max_delay = _checks.integer("max_delay", max_delay)
        trains = _checks.flag("training", training)
        return Result(self._native.predict(x, max_delay, _names(record), trains))

    def learn(self, target: ArrayLike, mask: ArrayLike | None = None, *, delay: int = 0) -> Result:
        """Learns from the target of a step taken by `Learner.predict`.

        The result has that step's loss, and no outputs.

        Args:
            delay: How many steps have been predicted since the one that this target is for. Give
                targets in the order of their steps; a step that you skip gets none.
        """
        if self._step_warning:
            self._warn_of_steps()
        return Result(self._native.learn(target, _checks.integer("delay", delay), mask))

    def _warn_of_steps(self) -> None:
        warning, self._step_warning = str(self._step_warning), None
        self._warned.add(warning)
        warnings.warn(warning, stacklevel=3)

    def fit(
        self,
        batches: Iterable[Any],
        epochs: int = 1,
        *,
        optimizer: Optimizer | None = None,
        schedule: Schedule | Callable[[float], float] | None = None,
        validation: Iterable[Any] | None = None,
        keep_best: bool = False,
        patience: int | None = None,
        monitor: str = "loss",
        lower_is_better: bool | None = None,
        metrics: Mapping[str, Metric] | None = None,
        class_weights: Iterable[float] | None = None,
        progress: bool | None = None,
        tensorboard: _checks.FilePath | None = None,
        batch_first: bool | None = None,
        per_step: bool | None = None,
        on_batch: Callable[[Score], object] | None = None,
        on_epoch: Callable[[Epoch], object] | None = None,
    ) -> list[Epoch]:
        """Trains on batches of sequences for some epochs, and returns each epoch's scores.

        Each batch starts from the initial states.

        Args:
            batches: Each is (inputs, targets) or (inputs, targets, mask).
            optimizer: Replaces the learner's. If neither exists, it is ``Optimizer()``.
            schedule: How the learning rate changes. A function stands for ``Schedule(function)``.
            validation: Batches to score after each epoch.
            keep_best: Ends with the parameters of the best epoch on validation, not the last. It
                does so on a `DivergenceError` too, but not on any other exception.
            patience: Stops after so many epochs in a row that are no better than the best.
            monitor: The score that decides which epoch is best: "loss", "accuracy" or the name of a
                metric.
            lower_is_better: Which way the monitored metric improves. It is required for a metric.
            metrics: Functions (outputs, targets, mask) that score one batch, by name. They get
                NumPy arrays with time first, and None where there is no mask.
            class_weights: One for each class. The training loss is the mean weighted by them.
            progress: Shows a bar. By default it does in a terminal or a notebook.
            tensorboard: A folder, in which each epoch's scores are logged for TensorBoard.
            batch_first: Whether arrays are [batch, time, ...]. By default that is assumed only for
                a PyTorch DataLoader, given directly or through tqdm. Set it for any other wrapper
                around one.
            per_step: As for `Learner.grad`.
            on_batch: Is called after each batch with the epoch's score so far. It may use the
                learner, or raise to stop.
            on_epoch: Is called in the same way after each epoch.
        """
        epochs = _checks.integer("epochs", epochs)
        source = Batches(batches, batch_first, per_step)
        held_out = None if validation is None else Batches(validation, batch_first, per_step)
        for passes in filter(None, (source, held_out)):
            passes.require_passes(epochs)
        rates = Schedule(schedule) if callable(schedule) else schedule or Schedule()
        options = core.FitOptions(epochs, _checks.instance("schedule", rates, Schedule)._native())
        options.selection = core.EpochSelection(
            _checks.text("monitor", monitor),
            _checks.optional(_checks.flag, "lower_is_better", lower_is_better),
            _checks.flag("keep_best", keep_best),
            _checks.optional(_checks.integer, "patience", patience),
        )
        if class_weights is not None:
            options.class_weights = _checks.reals("class_weights", class_weights)
            if not options.class_weights:
                raise ValueError("class_weights is empty; give one for each class, or leave it out")
        functions = native_metrics(metrics)
        listener = FitListener(on_batch, on_epoch, tensorboard)
        if optimizer is not None or self.optimizer is None:
            self.optimizer = optimizer or Optimizer()
        size = source.size()
        with progress_bar(progress, batches, size and size * epochs) as listener.bar:
            self._native.fit(source, size, held_out, options, functions, listener)
        return listener.history

    def score(
        self,
        batches: Iterable[Any],
        *,
        metrics: Mapping[str, Metric] | None = None,
        batch_first: bool | None = None,
        per_step: bool | None = None,
    ) -> Score:
        """Returns the loss and accuracy on batches like those of `fit`, without learning."""
        source = Batches(batches, batch_first, per_step)
        return score_of(self._native.score(source, native_metrics(metrics)))

    @property
    def completion(self) -> float:
        """The share of training that is done, from 0 to 1, which `scheduled` constants follow.

        `fit` moves it. Set it yourself when you train by `train` or `step`.
        """
        return self._native.completion()

    @completion.setter
    def completion(self, share: float) -> None:
        self._native.set_completion(_checks.real("completion", share))

    @property
    def optimizer(self) -> Optimizer | None:
        """The optimiser that `train`, `step` and `fit` use. Assign to it to change it.

        A new one with the same name keeps the old one's moments, so you can change the learning
        rate in mid-training. If it unfreezes a parameter, the moments start again.
        """
        native = self._native.optimizer()
        return None if native is None else optimizer_from(native)

    @optimizer.setter
    def optimizer(self, optimizer: Optimizer) -> None:
        before = self._native.optimizer()
        had_own_settings = before is not None and before.parameters
        self._native.set_optimizer(_checks.instance("optimizer", optimizer, Optimizer)._native())
        if had_own_settings or optimizer.parameters:  # What is frozen has no traces.
            self._graph = TraceGraph(self._native.report())
        warning = _step_warning(self._rule, optimizer)
        self._step_warning = None if warning in self._warned else warning

    def apply(self, grads: Mapping[str, ArrayLike]) -> None:
        """Lets the optimiser apply `grads`, which must cover every parameter that is not frozen."""
        self._native.apply(_named("grads", grads))

    def set_loss(self, loss: Loss | ProgramLoss) -> None:
        """Replaces the loss, or under three_factor the modulator. See `compile`."""
        if isinstance(loss, ProgramLoss):
            self._native.set_program_loss(loss._native)
            return
        _checks.function("loss", loss)

        def traced(output: core.Value, target: core.Value) -> core.Value:
            return unwrap(loss(Value(output), Value(target)))

        # The collector cannot see the engine's references, and the loss may refer back to this.
        self._native.set_loss(weakref.proxy(traced))
        self._loss = traced

    def parameters(self, *, on_device: bool = False) -> dict[str, Any]:
        """Copies of the parameters by dotted path: NumPy arrays, or with `on_device` GPU arrays."""
        if not _checks.flag("on_device", on_device):
            return self._native.parameters()
        return {path: GpuArray(on) for path, on in self._native.device_parameters().items()}

    def set_parameters(self, values: Mapping[str, ArrayLike]) -> None:
        """Replaces the parameters that `values` names. If one is refused, none changes.

        If all are on the learner's own GPU, they are not copied through the host.
        """
        named = _named("values", values)
        device = self._device()
        found = {} if device == "cpu" else {path: on_gpu(one) for path, one in named.items()}
        own = {path: on for path, on in found.items() if on is not None and on.device == device}
        if own and len(own) == len(named):
            self._native.set_device_parameters(own)
        else:
            self._native.set_parameters(named)

    def _device(self) -> str:
        """As arrays name it: "cuda" is "cuda:0"."""
        name = self._native.device()
        return name if name == "cpu" or ":" in name else f"{name}:0"

    def state(self) -> dict[str, Array]:
        """Copies of the stream's states, each [batch, ...]. Empty before its first step."""
        return self._native.state()

    def set_state(self, values: Mapping[str, ArrayLike]) -> None:
        """Replaces the stream's states that `values` names, and leaves the traces as they are."""
        self._native.set_state(_named("values", values))

    def reset(self, samples: ArrayLike | None = None) -> None:
        """Returns some samples of the stream to their initial states, and clears their traces.

        Give `samples` as indices or booleans. With no argument it ends the stream, and the next one
        may have another batch size.
        """
        if samples is None:
            self._native.reset()
            return
        chosen = as_array(samples, "samples")
        indices = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        self._native.reset(_checks.integers("a sample", indices))

    def reseed(self, seed: int) -> None:
        """Restarts the model's random numbers from `seed`.

        Otherwise they start from the seed 0, and continue from one call to the next.
        """
        self._native.reseed(_checks.integer("seed", seed) % 2**64)

    def save(self, path: _checks.FilePath) -> None:
        """Writes the model, its weights, its optimiser and its stream to one safetensors file.

        `load` and the command line read it, and continue even from the middle of a sequence.

        A loaded learner also saves what else its file held, such as the binning and the classes. If
        it has been used or changed since, the new file can start a run (``--init``), but cannot
        resume the run that it came from.
        """
        self._native.save(_checks.path(path))

    @property
    def rule(self) -> Rule:
        """The learning rule, with its defaults filled in."""
        return self._rule

    @property
    def int8(self) -> bool:
        """Whether the model runs with its matrices rounded to 8 bits, as `compile` can ask."""
        return self._native.is_int8()

    @property
    def graph(self) -> TraceGraph:
        """The traced step, with its hidden groups."""
        return self._graph

    @property
    def report(self) -> CompilationReport:
        """What the compiler found: traces, exactness, memory and warnings. Print it to read it."""
        return CompilationReport(self._graph)

    @property
    def execution_trace(self) -> ExecutionTrace:
        """What the device did during the last call."""
        return ExecutionTrace(**self._native.execution_trace())

    @property
    def total_execution_trace(self) -> ExecutionTrace:
        """What the device did during all calls so far."""
        return ExecutionTrace(**self._native.total_execution_trace())

    def __reduce__(self) -> Any:
        return _from_content, self._native.content()

    def __repr__(self) -> str:
        return f"<Learner: {self.report.to_str(0).strip()}>"


def compile(
    model: Module,
    rule: str | Rule = "d_rtrl",
    *,
    inputs: ShapeLike,
    loss: Loss | ProgramLoss | None = None,
    modulator: Loss | None = None,
    window: int | None = None,
    block: int | None = None,
    decay: float | None = None,
    dtype: DTypeLike = "float32",
    device: str = "cpu",
    threads: int | None = None,
    require_device: bool = False,
    optimizer: Optimizer | None = None,
    int8: bool = False,
) -> Learner:
    """Compiles a model into a `Learner`, which runs and trains it.

    It calls the model's `step` once, on arrays that have shapes but no numbers.

    Args:
        rule: The learning rule: a `Rule`, or the name of one.
        inputs: The shape of one step's input, such as ``("batch", 700)``.
        loss: A function (output, target) that gives one value for each sample, such as
            `losses.cross_entropy`; or a `logic.ProgramLoss`.
        modulator: Under three_factor, in place of the loss: a function (output, target) whose
            result is the learning signal of every hidden state.
        window: Backpropagates exactly inside each run of this many steps, and uses traces across
            them. None uses the traces alone.
        block: How many steps the kernels take at once. It changes speed, memory and rounding, and
            is best left unset.
        decay: How slowly the traces of pp_prop forget, in [0, 1). 0.9 by default.
        dtype: "float32" or "float64".
        device: "cpu", "cuda", "opencl", or one of `list_devices`.
        threads: Every core by default; on a GPU, a work-group's size. It never changes a result.
        require_device: Raises an error if a block falls back to the CPU, or if data is copied or
            waited for in the middle of one.
        optimizer: For `Learner.train`, `Learner.step` and `Learner.fit`.
        int8: Trains for ``to_c(int8=True)``: the model runs with its matrices rounded to 8 bits,
            while the parameters stay real and learn. It is saved with the model.
    """
    moved = {k: v for k, v in {"window": window, "decay": decay}.items() if v is not None}
    native_rule = dataclasses.replace(as_rule(rule), **moved)._native()  # type: ignore[arg-type]
    if native_rule.is_modulated() and (modulator is None or loss is not None):
        raise ValueError(f"{rule} learns from a modulator; give modulator=, and no loss")
    if modulator is not None and not native_rule.is_modulated():
        raise ValueError(f"{rule} takes no modulator; give a loss, or choose three_factor")
    learner = Learner(
        core.compile(
            native_model(model),
            sizes_of(inputs),
            native_rule,
            _checks.dtype_name(dtype),
            _checks.optional(_checks.integer, "block", block),
            device_options(device, threads, require_device),
            _checks.flag("int8", int8),
        )
    )
    if (objective := modulator if loss is None else loss) is not None:
        learner.set_loss(objective)
    if optimizer is not None:
        learner.optimizer = optimizer
    return learner


def load(
    path: _checks.FilePath,
    *,
    device: str = "cpu",
    threads: int | None = None,
    require_device: bool = False,
) -> Learner:
    """Reads what `Learner.save` or ``spiketrace train`` wrote. It runs no code from the file."""
    return Learner(core.load(_checks.path(path), device_options(device, threads, require_device)))


def _from_content(
    text: dict[str, bytes],
    arrays: dict[str, Array],
    device: str,
    threads: int | None,
    required: bool,
) -> Learner:
    """Stored pickles name this function."""
    return Learner(core.load_content(text, arrays, device_options(device, threads, required)))


def _step_warning(rule: Rule, optimizer: Optimizer | None) -> str | None:
    if rule.name == "bptt":
        return (
            "step does not backpropagate into earlier calls, so bptt gives no credit to any "
            "earlier step; choose a rule with traces, such as d_rtrl, or give several steps at "
            "once to train or grad, with carry=True"
        )
    every = None if optimizer is None else optimizer.update_every
    if every is None or every >= (rule.window or 1):
        return None
    return (
        f"an update ends a window, so with update_every={every}, window={rule.window} gives the "
        f"gradient of window={every}; leave update_every out, or make it a multiple of the window"
    )


def native_batch(
    x: Any, targets: Any = None, mask: Any = None, per_step: Any = None
) -> tuple[Any, ...]:
    return native_input(x), targets, mask, _checks.optional(_checks.flag, "per_step", per_step)


def _options(
    carry: bool,
    record: Iterable[str],
    record_spikes: Iterable[str],
    keep_outputs: bool,
    reduction: str = "mean",
) -> core.CallOptions:
    return core.CallOptions(
        _checks.choice("reduction", reduction, core.Reduction.__members__),
        _checks.flag("carry", carry),
        _checks.flag("keep_outputs", keep_outputs),
        _names(record),
        _names(record_spikes),
    )


def _names(names: Iterable[str]) -> list[str]:
    return [_checks.text("a name", name) for name in ([names] if isinstance(names, str) else names)]


def _named(name: str, arrays: Mapping[str, ArrayLike]) -> dict[str, ArrayLike]:
    if not isinstance(arrays, Mapping):
        _checks.refuse(name, arrays, "a dict of arrays by dotted path")
    return dict(arrays)
