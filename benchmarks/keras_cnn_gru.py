"""The CNN-GRU paper's model in plain Keras, which cnn_gru_against_keras.py runs in Keras's own environment.

python keras_cnn_gru.py ROWS.npz TARGET SEED
"""

import json
import sys
import time

import keras
import numpy as np

CHECK_EVERY = 50  # batches
MOST_EPOCHS = 10


class UntilAccurate(keras.callbacks.Callback):
    """Stops at the target accuracy. Its checks are not counted as training time."""

    def __init__(self, rows, codes, target):
        super().__init__()
        self.rows, self.codes, self.target, self.checking, self.accuracy = rows, codes, target, 0.0, 0.0

    def on_train_batch_end(self, batch, logs=None):
        if (batch + 1) % CHECK_EVERY == 0:
            started = time.perf_counter()
            predicted = self.model.predict(self.rows, batch_size=1024, verbose=0).argmax(axis=1)
            self.accuracy = float((predicted == self.codes).mean())
            self.model.stop_training = self.accuracy >= self.target
            self.checking += time.perf_counter() - started


def main(path, target, seed):
    data = np.load(path)
    train, test = data["train"][:, :, None], data["test"][:, :, None]
    keras.utils.set_random_seed(int(seed))
    check, started = UntilAccurate(test, data["test_codes"], float(target)), time.perf_counter()
    model = keras.Sequential(
        [
            keras.Input(train.shape[1:]),
            keras.layers.Conv1D(32, 3, padding="same", activation="relu"),
            keras.layers.MaxPooling1D(2),
            keras.layers.Dropout(0.1),
            keras.layers.GRU(32),
            keras.layers.Dense(32, activation="relu"),
            keras.layers.Dense(2, activation="softmax"),
        ]
    )
    model.compile(keras.optimizers.Adam(0.003), "sparse_categorical_crossentropy")
    model.fit(train, data["train_codes"], batch_size=256, epochs=MOST_EPOCHS, callbacks=[check], verbose=0)
    seconds = time.perf_counter() - started - check.checking

    def rate(batch_size):
        started = time.perf_counter()
        model.predict(test, batch_size=batch_size, verbose=0)
        return len(test) / (time.perf_counter() - started)

    print(json.dumps([check.accuracy, seconds, max(map(rate, (256, 1024, 4096) * 2))]))


if __name__ == "__main__":
    main(*sys.argv[1:])
