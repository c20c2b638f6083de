"""An actor-critic of spiking neurons learns to balance a pole, from one pass over its experience.

It acts on each step's outputs, so it must predict before it can learn. A step's target is the
action that was taken and the return that followed, which is known some steps later. No step is
learned from twice.
"""

import argparse
import math
from collections import deque

import numpy as np

import spiketrace as st

LONGEST_EPISODE, SOLVED, EPISODES_AVERAGED = 500, 475, 100  # As in Gymnasium's CartPole-v1.
MOST_STEPS = 1_000_000
DISCOUNT, LOOKAHEAD = 0.98, 10
NEURONS, RATE = 128, 1.5e-4
# Each of the four measurements has a row of inputs, which fire when it is above their thresholds.
THRESHOLDS = np.outer([2.4, 2, 0.21, 2], np.linspace(-1, 1, 21) * abs(np.linspace(-1, 1, 21)))


class CartPole:
    """The equations and constants of Barto, Sutton and Anderson (1983), without friction."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.state = rng.uniform(-0.05, 0.05, 4)  # Position, speed, angle and its rate.

    def push(self, to_the_right: bool) -> bool:
        """Takes 20 ms, and says whether the pole has fallen or the cart left its track."""
        _, speed, angle, turning = self.state
        sine, cosine = math.sin(angle), math.cos(angle)
        thrust = ((10 if to_the_right else -10) + 0.05 * turning**2 * sine) / 1.1
        swing = (9.8 * sine - cosine * thrust) / (0.5 * (4 / 3 - 0.1 * cosine**2 / 1.1))
        acceleration = thrust - 0.05 * swing * cosine / 1.1
        self.state += 0.02 * np.array([speed, acceleration, turning, swing])
        return abs(self.state[0]) > 2.4 or abs(self.state[2]) > math.radians(12)

    def spikes(self) -> np.ndarray:
        above = self.state[:, None] > THRESHOLDS
        return (above == (THRESHOLDS >= 0)).reshape(1, -1)


class Agent(st.Module):
    """Its outputs are the log-odds of pushing to the right, and the value of the present state."""

    def __init__(self, seed: int) -> None:
        self.actor, self.critic = (
            st.nn.Sequential(
                st.nn.Linear(THRESHOLDS.size, NEURONS, weight_scale=3, seed=4 * seed + k),
                st.nn.Lif(NEURONS, tau=1, reset="zero"),
                st.nn.Linear(NEURONS, 1, weight_scale=0.01, seed=4 * seed + k + 1),
            )
            for k in (0, 2)
        )

    def step(self, x: st.Value) -> st.Value:
        return st.concatenate([self.actor(x), self.critic(x)], -1)


def actor_critic_loss(outputs: st.Value, target: st.Value) -> st.Value:
    odds, value, action, outcome = outputs[:, 0], outputs[:, 1], target[:, 0], target[:, 1]
    advantage = outcome - value
    log_probability = action * odds - st.softplus(odds)
    return advantage**2 - st.detach(advantage) * log_probability


def play_episode(learner: st.Learner, rng: np.random.Generator) -> int:
    """Returns its length. The only reward is -1, when the pole falls."""
    world, actions = CartPole(rng), deque()

    def learn_oldest(later_value: float, later_steps: int) -> None:
        outcome = DISCOUNT ** len(actions) * later_value
        learner.learn([[actions.popleft(), outcome]], delay=len(actions) + later_steps)

    length = 0
    while length < LONGEST_EPISODE:
        length += 1
        odds, value = learner.predict(world.spikes()).outputs[0]
        if len(actions) == LOOKAHEAD:
            learn_oldest(value, later_steps=1)
        actions.append(rng.logistic() < odds)
        if world.push(actions[-1]):
            while actions:
                learn_oldest(-1, later_steps=0)
            break
    learner.reset()
    return length


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    learner = st.compile(
        Agent(args.seed),
        inputs=("batch", THRESHOLDS.size),
        loss=actor_critic_loss,
        optimizer=st.Optimizer("neuron_rms", RATE),
    )
    lengths = [play_episode(learner, rng) for _ in range(EPISODES_AVERAGED)]
    print(f"the first 10 episodes have a mean length of {np.mean(lengths[:10]):.1f}")
    while np.mean(lengths[-EPISODES_AVERAGED:]) < SOLVED and sum(lengths) < MOST_STEPS:
        lengths.append(play_episode(learner, rng))
    print(
        f"after {len(lengths)} episodes and {sum(lengths)} steps, the last {EPISODES_AVERAGED} "
        f"have a mean length of {np.mean(lengths[-EPISODES_AVERAGED:]):.1f}"
    )


if __name__ == "__main__":
    main()
