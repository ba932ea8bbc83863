"""Row-wise operations on dense batches, from operations that all have GPU kernels."""

from nea_disco.backend import tf


def columns(batch: tf.Tensor) -> tf.Tensor:
    """0, 1, 2, ... along the second axis, as one int64 row."""
    return tf.range(tf.shape(batch, out_type=tf.int64)[1], dtype=tf.int64)[None]


def take(batch: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
    return tf.gather(batch, positions, batch_dims=1)


def count_true(mask: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(mask, tf.int64), axis=1, keepdims=True)


def woven(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    """Their columns in turn."""
    return tf.reshape(tf.stack([first, second], axis=2), [tf.shape(first)[0], -1])


def ascending(keys: tf.Tensor) -> tf.Tensor:
    """The positions that sort each row of int64 keys. Equal keys keep their order, on any device."""
    width = tf.shape(keys)[1]
    distinct = keys * tf.cast(width, tf.int64) + columns(keys)
    return tf.cast(tf.math.top_k(-distinct, width).indices, tf.int64)


def shifted(batch: tf.Tensor, by: int) -> tf.Tensor:
    """Each row moved `by` places to the right (to the left if negative), with zeros coming in."""
    margin = tf.zeros([tf.shape(batch)[0], abs(by)], batch.dtype)
    return tf.concat([margin, batch, margin], axis=1)[:, abs(by) - by : abs(by) - by + tf.shape(batch)[1]]
