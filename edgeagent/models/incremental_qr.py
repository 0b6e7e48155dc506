"""Least squares that gains one column at a time, at the cost of one projection."""

import numpy as np

from edgeagent.models.gram import Array


class IncrementalQR:
    """The ridge fit of `targets` on a fixed block of columns, `link`, and on up to `capacity` more.

    Each column has a row of its own that holds sqrt(ridge), which makes ridge regression plain least
    squares. The last `held_out` rows go through every step but enter no inner product, so their
    residuals are a validation error that costs almost nothing.
    """

    def __init__(self, link: Array, targets: Array, *, ridge: float, capacity: int, held_out: int) -> None:
        # Row order: the added columns' penalties, the link's penalties, training rows, held-out rows.
        self._first = capacity + link.shape[1]
        self._end = self._first + len(link) - held_out
        self._root = np.sqrt(ridge)
        self._link = np.vstack(
            [np.zeros((capacity, link.shape[1])), self._root * np.eye(link.shape[1]), link]
        )
        # The link is projected out through its normal equations, which is several times cheaper than its QR.
        gram = self._link[: self._end].T @ self._link[: self._end]
        well_posed = ridge > 1e-10 * gram.trace()
        self._link_inverse = np.linalg.inv(gram) if well_posed else np.linalg.pinv(gram, 1e-13, True)
        self._q = np.zeros((capacity, len(self._link)))
        self._r = np.zeros((capacity, capacity))
        self._link_parts = np.zeros((link.shape[1], capacity))
        self._z = np.zeros((capacity, targets.shape[1]))
        self.size = 0
        # A heavy ridge bounds the condition number, so one pass over the many targets is exact enough.
        passes = 1 if ridge > 1e-5 * gram.trace() else 2
        padded = np.pad(targets, ((self._first, 0), (0, 0)))
        self._residual, self._link_weights, _ = self._project(padded, passes)

    @property
    def residual(self) -> Array:
        """The errors on the training rows, [rows, targets]."""
        return self._residual[self._first : self._end]

    @property
    def loss(self) -> float:
        """The squared training error plus the ridge penalty."""
        return float(np.vdot(self._residual[: self._end], self._residual[: self._end]))

    @property
    def held_out_loss(self) -> float:
        """The squared error on the held-out rows."""
        return float(np.vdot(self._residual[self._end :], self._residual[self._end :]))

    def add(self, column: Array) -> bool:
        """Add a column, held-out rows included, unless the columns so far already span it."""
        padded = np.concatenate([np.zeros(self._first), column])
        padded[self.size] = self._root
        rest, link_part, node_part = self._project(padded)
        length = np.linalg.norm(rest[: self._end])
        if length <= 1e-8 * np.linalg.norm(padded[: self._end]):
            return False
        new = self.size
        self._q[new] = rest / length
        self._r[: new + 1, new] = [*node_part, length]
        self._link_parts[:, new] = link_part
        self._z[new] = self._q[new, : self._end] @ self._residual[: self._end]
        self._residual -= np.outer(self._q[new], self._z[new])
        self.size += 1
        return True

    def weights(self) -> Array:
        """Return the weights of the link's columns, then of the added ones."""
        added = np.linalg.solve(self._r[: self.size, : self.size], self._z[: self.size])
        return np.vstack([self._link_weights - self._link_parts[:, : self.size] @ added, added])

    def _project(self, values: Array, passes: int = 2) -> tuple[Array, Array, Array]:
        """Split `values` into what no column explains, and its coefficients on the link and on Q."""
        q = self._q[: self.size]
        link_part = np.zeros((self._link.shape[1], *values.shape[1:]))
        node_part = np.zeros((self.size, *values.shape[1:]))
        for _ in range(passes):  # A second pass removes the rounding of the first.
            on_link = self._link_inverse @ (self._link[: self._end].T @ values[: self._end])
            on_nodes = q[:, : self._end] @ values[: self._end]
            values = values - self._link @ on_link - q.T @ on_nodes
            link_part += on_link
            node_part += on_nodes
        return values, link_part, node_part
