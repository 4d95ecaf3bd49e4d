def split(cents, weights):
    """Share an amount of whole cents in proportion to whole, positive weights, by largest remainder."""
    if not weights:
        raise ValueError("there are no weights")
    if cents < 0:
        return [-share for share in split(-cents, weights)]
    total = sum(weights)
    shares = [cents * weight // total for weight in weights]
    by_loss = sorted(range(len(weights)), key=lambda i: -(cents * weights[i] % total))
    for i in by_loss[: cents - sum(shares)]:
        shares[i] += 1
    return shares
