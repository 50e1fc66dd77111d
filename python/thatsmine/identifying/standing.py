"""Which file explains the replies best, and whether as well as only the served file can."""

from collections.abc import Sequence

import numpy as np

from thatsmine.arrays import Ints
from thatsmine.evidence.replies import Replies
from thatsmine.identifying.fitting import ANY_BIAS, Fit, Sample, busiest_cells
from thatsmine.offsets import Offsets, distance

ROUGH_ERROR = 0.2  # in the host's log-odds, before its temperature is known
STRANGERS_ERROR = 1.0
SLIGHT_BIAS = 0.15
# For one, two, and three or more files: the error of an unlisted file, as a multiple of the noise,
# and the logarithm of the Bayes factor that shows a fit. Probes that part several files magnify
# any other file's errors too, and a short line-up leaves more files out.
DEMANDS = (2.5, 5.0), (3.0, 4.0), (4.0, 3.0)
STRAYING = -4.0  # the logarithm of a Bayes factor that suggests an unlisted file
INSEPARABLE = 1.3  # files closer than this multiple of their noise


class Standing:
    """`readings` are the same replies, as matched to the tokens of each file that shares probes.

    Attributes:
        samples: One for each file.
        leader: The file that fits best.
        unlisted: The least error that `fits` speaks against, as a multiple of the noise.
        log_fit: The logarithm of the Bayes factor of errors the size of the leader's noise against
            the likeliest larger size, under any bias.
    """

    def __init__(self, readings: Sequence[Replies]) -> None:
        self.noises = [replies.table.rounding.error for replies in readings]
        self.samples = _samples(readings)
        self.unlisted, self._convincing = DEMANDS[min(len(readings), len(DEMANDS)) - 1]
        self.leader = int(np.argmax([self._merit(file) for file in range(len(readings))]))
        self.sharpness = max(
            self._rough_fit(self.samples[self.leader], self.leader).sharpness, 0.05
        )

        sample, noise = self.samples[self.leader], self.sharpness * self.noises[self.leader]
        least = self.unlisted * noise
        larger = least, 2 * least, max(2 * least, STRANGERS_ERROR)
        self._larger_error = max(larger, key=lambda e: sample.fit(self.leader, e).log_likelihood)
        near, far = (sample.fit(self.leader, error) for error in (noise, self._larger_error))
        self.log_fit = near.log_likelihood - far.log_likelihood

    @property
    def fits(self) -> bool:
        return self.log_fit >= self._convincing

    @property
    def strays(self) -> bool:
        return self.log_fit < STRAYING

    def forecast(self, file: int) -> Fit:
        """What the host will give in the cells of this file's sample."""
        sample = self.samples[file]
        if self.strays:
            return sample.fit(self.leader, self._larger_error)
        return self._rough_fit(sample, self.leader)

    def gap(self, file: int, places: Ints | slice = slice(None)) -> float:
        """How far this file's logits lie from the leader's in its sample: the RMS for one logit."""
        sample = self.samples[file]
        cells = sample.cells.where(np.arange(len(sample.cells.probes))[places])
        if not len(cells.probes):
            return np.inf
        offsets = Offsets(cells.probes, cells.symbols, np.ones(len(cells.probes)))
        own, leading = (offsets.removed_from(sample.logits[f][places]) for f in (file, self.leader))
        return float(distance(own, leading) / np.sqrt(offsets.freedom))

    def is_twin(self, file: int) -> bool:
        """Whether another machine's arithmetic could turn this file's logits into the leader's."""
        noise = max(self.noises[file], self.noises[self.leader])
        return file == self.leader or self.gap(file) < INSEPARABLE * noise

    def _merit(self, file: int) -> float:
        """Files with other tokens have other samples, so each is set against knowing nothing."""
        sample = self.samples[file]
        ignorant = sample.fit(None, STRANGERS_ERROR)
        return self._rough_fit(sample, file).log_likelihood - ignorant.log_likelihood

    @staticmethod
    def _rough_fit(sample: Sample, file: int) -> Fit:
        """Most hosts have no bias, and then each token's own offset tells the files apart too."""
        fits = (sample.fit(file, ROUGH_ERROR, bias) for bias in (SLIGHT_BIAS, ANY_BIAS))
        return max(fits, key=lambda fit: fit.log_likelihood)


def _samples(readings: Sequence[Replies]) -> list[Sample]:
    """Files that read the replies alike share a sample, and with it their fits."""
    shared: dict[bytes, Sample] = {}
    samples = []
    for replies in readings:
        cells = busiest_cells(replies)
        key = np.concatenate([cells.probes, cells.symbols, cells.counts]).tobytes()
        if key not in shared:
            shared[key] = Sample(replies, cells, readings)
        samples.append(shared[key])
    return samples
