#include "rulegen/prove/trials.h"

#include "core/term/traverse.h"

namespace pleat {

Thresholds::Thresholds(const RuleInstance& instance) {
    for (const Term side : {instance.pattern, instance.replacement, instance.guard}) {
        for (const Term literal : find_all(side, Op::Const)) {
            if (literal.elem() != Elem::Index) continue;
            const int64_t value = literal.payload();
            if (value < -largest || value > largest) {
                are_in_reach = false;
            } else if (std::abs(value) > 2) {
                sizes.insert(sizes.end(),
                             {std::abs(value) - 1, std::abs(value), std::abs(value) + 1});
            }
        }
    }
}

}  // namespace pleat
