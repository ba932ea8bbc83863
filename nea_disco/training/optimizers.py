"""The rules that move a weight along its gradient: Adam, and the others that NEA offers, with its constants."""

from collections.abc import Callable, Sequence

from nea_disco.backend import tf

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-7
_NEA_EPSILON = 1e-6

# Takes the handles of a weight and of its slots, its gradient, and what `rates_at` gave.
Rule = Callable[[tf.Tensor, Sequence[tf.Tensor], tf.Tensor, tf.Tensor], None]


def rates_at(learning_rate: float, number: int) -> tf.Tensor:
    """What changes from update to update. They are numbered from 1."""
    return tf.constant([learning_rate, _BETA_1**number, _BETA_2**number])


def _adam(weight: tf.Tensor, slots: Sequence[tf.Tensor], gradient: tf.Tensor, rates: tf.Tensor) -> None:
    tf.raw_ops.ResourceApplyAdam(
        var=weight,
        m=slots[0],
        v=slots[1],
        beta1_power=rates[1],
        beta2_power=rates[2],
        lr=rates[0],
        beta1=_BETA_1,
        beta2=_BETA_2,
        epsilon=_EPSILON,
        grad=gradient,
    )


def _adamax(weight: tf.Tensor, slots: Sequence[tf.Tensor], gradient: tf.Tensor, rates: tf.Tensor) -> None:
    tf.raw_ops.ResourceApplyAdaMax(
        var=weight,
        m=slots[0],
        v=slots[1],
        beta1_power=rates[1],
        lr=rates[0],
        beta1=_BETA_1,
        beta2=_BETA_2,
        epsilon=_EPSILON,
        grad=gradient,
    )


def _rmsprop(weight: tf.Tensor, slots: Sequence[tf.Tensor], gradient: tf.Tensor, rates: tf.Tensor) -> None:
    # This epsilon goes under the root, and NEA's beside it. Unsquared, it would all but freeze the word vectors.
    tf.raw_ops.ResourceApplyRMSProp(
        var=weight,
        ms=slots[0],
        mom=slots[1],
        lr=rates[0],
        rho=0.9,
        momentum=0.0,
        epsilon=_NEA_EPSILON**2,
        grad=gradient,
    )


def _adagrad(weight: tf.Tensor, slots: Sequence[tf.Tensor], gradient: tf.Tensor, rates: tf.Tensor) -> None:
    tf.raw_ops.ResourceApplyAdagradV2(var=weight, accum=slots[0], lr=rates[0], epsilon=_NEA_EPSILON, grad=gradient)


def _adadelta(weight: tf.Tensor, slots: Sequence[tf.Tensor], gradient: tf.Tensor, rates: tf.Tensor) -> None:
    tf.raw_ops.ResourceApplyAdadelta(
        var=weight, accum=slots[0], accum_update=slots[1], lr=rates[0], rho=0.95, epsilon=_NEA_EPSILON, grad=gradient
    )


def _sgd(weight: tf.Tensor, slots: Sequence[tf.Tensor], gradient: tf.Tensor, rates: tf.Tensor) -> None:
    tf.raw_ops.ResourceApplyGradientDescent(var=weight, alpha=rates[0], delta=gradient)


# Each rule, after the number of slots that it keeps beside a weight.
OPTIMIZERS: dict[str, tuple[int, Rule]] = {
    "adam": (2, _adam),
    "adamax": (2, _adamax),
    "rmsprop": (2, _rmsprop),
    "adagrad": (1, _adagrad),
    "adadelta": (2, _adadelta),
    "sgd": (0, _sgd),
}
