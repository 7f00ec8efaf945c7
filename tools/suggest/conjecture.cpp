#include "tools/suggest/conjecture.h"

namespace pleat {

Term Conjecture::whole() const {
    return list(pattern.context(), std::array{pattern, replacement, hypothesis()});
}

Conjecture Conjecture::with(const std::function<Term(Term)>& change) const {
    Conjecture changed{change(pattern), change(replacement), facts, tests};
    for (Term& each : changed.facts) each = change(each);
    for (Term& each : changed.tests) each = change(each);
    return changed;
}

Term Conjecture::hypothesis() const {
    Term all = pattern.context().truth(true);
    for (const Term each : tests) all = both(all, each);
    for (const Term each : facts) all = both(all, each);
    return all;
}

bool Conjecture::is_closed() const {
    return free_variables(whole()).size() == free_variables(pattern).size();
}

}  // namespace pleat
