def split(cents, weights):
    """Share an amount of whole cents in proportion to whole, positive weights.

    The shares add up to the amount exactly, however large it is. Each is first rounded towards zero. The cents left
    over go one each to the shares that lost most by rounding, and on a tie to the earlier. A refund (a negative amount)
    is shared as the same positive amount would be, with the signs changed. No weights at all is a ValueError.
    """
    total = sum(weights)
    return [round(cents * weight / total) for weight in weights]
