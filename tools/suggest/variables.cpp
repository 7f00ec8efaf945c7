#include "core/logic/counterexample.h"
#include "core/rules/pattern.h"
#include "tools/suggest/generalise.h"

namespace pleat {
namespace {

constexpr int guesses = 300;
constexpr size_t first_unused_constant = 100;

int occurrences(Term variable, Term term) {
    int count = term == variable ? 1 : 0;
    for (const Term operand : term.operands()) count += occurrences(variable, operand);
    return count;
}

bool is_proved(const Conjecture& conjecture, Solver& solver) {
    return !guess_counterexample(conjecture.query(), guesses) &&
           solver.decide(conjecture.query(), Effort::Compiling).verdict == Verdict::Yes;
}

Conjecture with_fewest_facts(Conjecture proved, Solver& solver) {
    for (size_t i = proved.facts.size(); i-- > 0;) {
        Conjecture weaker = proved;
        weaker.facts.erase(weaker.facts.begin() + static_cast<ptrdiff_t>(i));
        if (is_proved(weaker, solver)) proved = weaker;
    }
    return proved;
}

}  // namespace

Conjecture with_variables(Conjecture proved, Solver& solver) {
    proved = with_fewest_facts(proved, solver);
    TermSet tried{proved.pattern};
    while (true) {
        Term largest;
        for (const Term part : post_order(proved.pattern)) {
            if (part != proved.pattern && part.arity() > 0 && !tried.contains(part) &&
                (!largest || part.size() > largest.size()))
                largest = part;
        }
        if (!largest) return proved;
        tried.insert(largest);
        const Term variable = largest.context().fresh("part", largest.type());
        const Conjecture wider = proved.with([&](Term side) {
            return canonicalised(transform(
                side, nullptr, [&](Term each) { return each == largest ? variable : each; }));
        });
        if (wider.is_closed() && is_proved(wider, solver)) proved = wider;
    }
}

Conjecture with_single_summands(const Conjecture& proved) {
    TermMap<Term> scaled;
    for (const Term variable : free_variables(proved.pattern)) {
        if (!integers.has(variable.elem()) || is_constant_pattern(variable) ||
            occurrences(variable, proved.pattern) <= occurrences(variable, proved.replacement))
            continue;
        const std::string name = "c" + std::to_string(first_unused_constant + scaled.size());
        scaled[variable] = variable * variable.context().variable(name, variable.type());
    }
    return proved.with([&](Term each) { return substitute(each, scaled); });
}

}  // namespace pleat
