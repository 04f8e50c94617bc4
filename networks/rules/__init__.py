"""How a neuron decides. Each rule is one object, which every engine asks.

To add a rule, subclass `Rule` in a file of its own and list an instance in `RULES`.
"""

from networks.rules.analog import ANALOG
from networks.rules.base import Rule
from networks.rules.gates import GATES
from networks.rules.majority import MAJORITY
from networks.rules.soft import LIKELIHOOD, SOFT
from networks.rules.winner import WINNER

RULES: dict[str, Rule] = {
    rule.name: rule for rule in (MAJORITY, SOFT, LIKELIHOOD, WINNER, *GATES, *ANALOG)
}
