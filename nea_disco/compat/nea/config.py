"""NEA's recipe, under the names of its flags."""

from dataclasses import dataclass, field

from nea_disco.config import NeaNetwork, Schedule

NEA_RATES = {"rmsprop": 0.001, "sgd": 0.01, "adagrad": 0.01, "adadelta": 1.0, "adam": 0.001, "adamax": 0.002}


@dataclass(frozen=True)
class NeaConfig:
    """The rest of NEA's recipe. A `vocab_size` of 0 keeps the words seen twice, and a `maxlen` of 0 every essay."""

    network: NeaNetwork = field(default_factory=NeaNetwork)
    algorithm: str = "rmsprop"
    loss: str = "mse"
    batch_size: int = 32
    vocab_size: int = 4000
    epochs: int = 50
    maxlen: int = 0
    skip_init_bias: bool = False
    seed: int = 1234

    @property
    def schedule(self) -> Schedule:
        rate = NEA_RATES[self.algorithm]
        return Schedule(self.epochs, rate, self.batch_size, False, clip_norm=10, dropout=0.5, optimizer=self.algorithm)
