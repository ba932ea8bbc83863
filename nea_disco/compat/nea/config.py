"""NEA's recipe, under the names of its flags."""

from dataclasses import dataclass, field

from nea_disco.config import NeaNetwork, Schedule

NEA_RATES = {"rmsprop": 0.001, "sgd": 0.01, "adagrad": 0.01, "adadelta": 1.0, "adam": 0.001, "adamax": 0.002}
# For RMSprop and Adagrad NEA's 1e-6 stands beside the root, and Keras's under it.
_EPSILONS = {"rmsprop": 1e-12, "adagrad": 1e-12, "adadelta": 1e-6, "adam": 1e-8, "adamax": 1e-8}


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
    no_recurrent_dropout: bool = False

    @property
    def schedule(self) -> Schedule:
        return Schedule(
            self.epochs,
            NEA_RATES[self.algorithm],
            self.batch_size,
            one_cycle=False,
            clip_norm=10,
            dropout=0.5,
            optimizer=self.algorithm,
            epsilon=_EPSILONS.get(self.algorithm),
            no_recurrent_dropout=self.no_recurrent_dropout,
        )
