def bump_penalty(facts):
    return -0.1 * (facts["tried_move"] & ~facts["moved"])


def restless(facts):
    return 0.3 * facts["moved"] - 0.1 * facts["smoke"]
