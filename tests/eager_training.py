"""What `fit` must equal: a plain loop over `Value`s."""

from tinygrad221.optim import clip_gradients


def train_eagerly(row_loss, X, y, optimizer, epochs, batch=None, clip=None, schedule=None):
    X, y = (table.tolist() if hasattr(table, "tolist") else table for table in (X, y))
    rows, losses, lr = list(zip(X, y, strict=True)), [], optimizer.lr
    batch = batch or len(rows)
    for _ in range(epochs):
        losses.append(0)
        for start in range(0, len(rows), batch):
            terms = [row_loss(*row) for row in rows[start : start + batch]]
            optimizer.zero_grad()
            (sum(terms) / len(terms)).backward()
            if clip:
                clip_gradients(optimizer.parameters, clip)
            optimizer.lr = lr * schedule(optimizer.steps) if schedule else lr
            optimizer.step()
            losses[-1] += sum(term.data for term in terms) / len(rows)
    optimizer.lr = lr
    return losses
