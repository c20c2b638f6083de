"""No wrapper around a DataLoader swaps time and batch in silence."""

import itertools

import numpy as np
import pytest
from tqdm.auto import tqdm

pytestmark = pytest.mark.filterwarnings("error")
SAMPLES = 4


@pytest.fixture(params=[7, SAMPLES], ids=["oblong", "square"])
def loader(request, torch, rng):
    """With a label for each step, so that the shapes fit either way round."""
    x = rng.random((2 * SAMPLES, request.param, 9)) < 0.5
    labels = rng.integers(4, size=x.shape[:2])
    data = torch.utils.data.TensorDataset(torch.tensor(x), torch.tensor(labels))
    return torch.utils.data.DataLoader(data, SAMPLES)


def bar(loader):
    return tqdm(loader, disable=True)


class Wrapper:
    def __init__(self, loader):
        self.loader = loader

    def __iter__(self):
        yield from self.loader


@pytest.mark.parametrize("wrap", [bar, iter, lambda loader: bar(bar(iter(loader)))])
def test_a_wrapper_that_cannot_change_a_batch_is_seen_through(wrap, loader, learner):
    assert learner.score(wrap(loader)) == learner.score(loader)


@pytest.mark.parametrize(
    "wrap",
    [
        Wrapper,
        lambda loader: itertools.islice(bar(loader), 2),
        lambda loader: itertools.chain(loader, []),
        lambda loader: (batch for _, batch in enumerate(loader)),
        lambda loader: map(lambda pair: pair[0], zip(loader, range(9), strict=False)),
    ],
)
def test_a_loaders_own_batch_behind_another_wrapper_is_refused(wrap, loader, learner):
    before = learner.parameters()
    with pytest.raises(ValueError, match="batch_first=True"):
        learner.fit(wrap(loader))
    np.testing.assert_equal(learner.parameters(), before)
    assert learner.score(wrap(loader), batch_first=True) == learner.score(loader)


@pytest.mark.parametrize(
    "wrap",
    [
        list,
        lambda loader: [(x.numpy(), y.numpy()) for x, y in loader],
        lambda loader: ((x.float(), y) for x, y in loader),
        lambda loader: ((x.numpy().copy(), y.numpy().copy()) for x, y in loader),
    ],
)
def test_other_batches_of_a_loader_are_never_read_in_silence(wrap, loader, learner):
    with pytest.raises((UserWarning, ValueError), match="batch_first=True"):
        learner.score(wrap(loader))


def test_batches_made_time_first_are_read_so(loader, learner):
    expected = learner.score(loader)
    assert learner.score((x.transpose(0, 1), y.T) for x, y in loader) == expected
    copies = [(x.transpose(0, 1).contiguous(), y.T.contiguous()) for x, y in loader]
    assert learner.score(copies, batch_first=False) == expected
    assert learner.score([(x.numpy().copy(), y.numpy().copy()) for x, y in copies]) == expected
    with pytest.warns(UserWarning, match=f"steps of {SAMPLES} samples") as said:
        assert learner.score(copies) == expected
    assert [warning.filename for warning in said] == [__file__]


@pytest.mark.parametrize("loader", [7], indirect=True)
def test_the_shapes_can_show_that_time_is_first(torch, loader, learner):
    def collate(samples):
        return [torch.stack(parts, 1) for parts in zip(*samples, strict=True)]

    time_first = torch.utils.data.DataLoader(loader.dataset, SAMPLES, collate_fn=collate)
    assert learner.score(bar(time_first)) == learner.score(loader)
    by_sample = [(x, y[0]) for x, y in time_first]
    assert learner.score(by_sample) == learner.score(by_sample, batch_first=False)
