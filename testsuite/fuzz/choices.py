"""Seeded decisions that can be turned off one at a time, which is how a failure shrinks."""

from collections import Counter
from contextlib import contextmanager
from hashlib import blake2b


class Choices:
    """A decision depends on the seed and its own name alone, so changing one leaves the rest.

    Zero is always the simplest outcome.  `overrides` maps names to the outcomes they must have.
    """

    def __init__(self, seed, overrides=None):
        self.seed, self.overrides = seed, overrides or {}
        self.made, self.uses, self.path = {}, Counter(), ""

    def _name(self, label):
        self.uses[self.path, label] += 1
        return f"{self.path}/{label}{self.uses[self.path, label]}"

    @contextmanager
    def scope(self, label):
        outer, self.path = self.path, self._name(label)
        yield
        self.path = outer

    def _decide(self, label, outcome_of, most):
        name = self._name(label)
        noise = int(blake2b(f"{self.seed}{name}".encode(), digest_size=8).hexdigest(), 16)
        self.made[name] = min(self.overrides.get(name, outcome_of(noise)), most)
        return self.made[name]

    def between(self, label, low, high):
        return low + self._decide(label, lambda noise: noise % (high - low + 1), high - low)

    def chance(self, label, percent):
        return bool(self._decide(label, lambda noise: int(noise % 100 < percent), 1))

    def pick(self, label, options):
        options = list(options)
        return options[self.between(label, 0, len(options) - 1)]

    def rarely(self, label, percent, usual, *others):
        return self.pick(label, others) if self.chance(label, percent) else usual

    def shuffled(self, label, items):
        rest = list(items)
        return [rest.pop(self.between(label, 0, len(rest) - 1)) for _ in range(len(rest))]

    def some(self, label, count):
        """Runs up to `count` scopes, any of which shrinking may drop."""
        for number in range(count):
            with self.scope(label):
                if self.chance("kept", 100):
                    yield number


def shrink(seed, generate, still_fails):
    """The simplest program found that still fails.  `generate` turns Choices into a program."""
    overrides, tried = {}, set()

    def attempt(changes):
        program = generate(Choices(seed, {**overrides, **changes}))
        digest = program.code, program.trials
        if digest in tried:
            return
        tried.add(digest)
        if still_fails(program):
            overrides.update(changes)

    def live_names():
        choices = Choices(seed, overrides)
        generate(choices)
        return [name for name, outcome in choices.made.items() if outcome]

    for chunk in (16, 4, 1):
        names = live_names()
        for start in range(0, len(names), chunk):
            attempt(dict.fromkeys(names[start:start + chunk], 0))
    return generate(Choices(seed, overrides))
