#include "tools/suggest/suggester.h"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "core/compile/simplify.h"
#include "core/elaborate/elaborate.h"
#include "core/syntax/print.h"
#include "core/syntax/spelling.h"
#include "rulegen/api/shipped_files.h"
#include "rulegen/emit/layout.h"
#include "rulegen/prove/verify.h"
#include "rulegen/terminate/check.h"
#include "tools/suggest/generalise.h"
#include "tools/suggest/rule_text.h"
#include "tools/suggest/search.h"

namespace pleat {
namespace {

constexpr int largest_searched = 24;
constexpr size_t most_searched = 60;  // Parts of one term, each time that it shrinks.
constexpr size_t longest_split = 6;
// A rule that takes longer would slow every build.
constexpr double proof_seconds = 3;
constexpr std::string_view heading = "ruleset simplify\n";

RuleBook book_of(Context& context, std::string_view declarations) {
    return read_rules(context,
                      {make_source("<suggested>", fmt::format("{}{}", heading, declarations))});
}

bool is_searchable(Term term) {
    return !term.type().is_vector() && !term.type().is_array() &&
           (integers | only_bool).has(term.elem());
}

// What the search cannot evaluate, such as a float or a load, becomes a variable.
class Opaque {
public:
    Term operator()(Term term) {
        if (term.is(Op::Const)) return term;
        Term& result = done_[term];
        if (result) return result;
        if (!is_lanewise(term.op()) || !std::ranges::all_of(term.operands(), is_searchable))
            return result = term.is(Op::Var) && !is_constant_name(term.name())
                                ? term
                                : term.context().fresh("part", term.type());
        std::vector<Term> operands;
        for (const Term operand : term.operands()) operands.push_back((*this)(operand));
        return result = with_operands(term, operands);
    }

private:
    TermMap<Term> done_;
};

// The subterms, and each few operands of a list, smallest first.
std::vector<Term> parts_of(Term term) {
    std::vector<Term> parts;
    for (const Term part : post_order(term)) {
        if (part.arity() == 0 || !is_searchable(part)) continue;
        if (part.size() <= 3 * largest_searched) parts.push_back(part);
        if (!associates(part.op(), part.elem()) || part.arity() > longest_split) continue;
        for (unsigned mask = 3; mask + 1 < 1U << part.arity(); mask++) {
            if (std::popcount(mask) != 2 && std::popcount(mask) != 3) continue;
            std::vector<Term> some;
            for (size_t i = 0; i < part.arity(); i++) {
                if ((mask >> i & 1) != 0) some.push_back(part.operands()[i]);
            }
            if (const Term few = with_operands(part, some); few.size() <= 3 * largest_searched)
                parts.push_back(few);
        }
    }
    std::erase_if(parts, [](Term part) { return operator_count(part) > largest_searched; });
    std::ranges::stable_sort(parts, {}, operator_count);
    return parts;
}

// Those of the types at which `verify` proves it.
ElemSet proved_types(const Conjecture& conjecture, ElemSet types) {
    ElemSet proved;
    for (const Elem type : types.members()) {
        // It may have no meaning at this type.
        ErrorList().attempt([&] {
            Context context;
            const RuleBook book = book_of(context, rule_text(conjecture, "tried", {type}));
            VerifyOptions options;
            options.limits.cpu_seconds = proof_seconds;
            if (verify(book, options).front().status == Status::Proved &&
                find_dead_rules(book.rulesets.front()).empty())
                proved = proved | ElemSet{type};
        });
    }
    return proved;
}

// Why `check --shipped` would refuse the rules. Empty if it would not.
std::string_view fault_of(std::string_view declarations) {
    Context context;
    RulesetText all = book_of(context, declarations).rulesets.front();
    if (!find_dead_rules(all).empty()) return "another rule does its work";
    for (const RulesetText& each : read_rules(context, shipped_files()).rulesets) {
        if (each.name == "simplify" || each.name == "statements")
            all.rules.insert(all.rules.end(), each.rules.begin(), each.rules.end());
    }
    return check_termination(all, ProofCache()).empty() ? ""
                                                        : "the ruleset might not terminate with it";
}

}  // namespace

std::string Suggester::Suggestion::text() const {
    return rule_text(conjecture, name, types);
}

std::string Suggester::declarations() const {
    std::string text;
    for (const Suggestion& each : found_) text += each.text();
    return text;
}

Ruleset Suggester::rules_with(std::string_view extra) const {
    Context context;
    Ruleset rules("simplify");
    const RuleBook book = book_of(context, declarations().append(extra));
    for (const Rule& rule : book.rulesets.front().rules) rules.add(rule);
    rules.add(simplifier_rules());
    return rules;
}

// Null if the rules do not stop.
Term Suggester::simplified(Term term, const Ruleset& rules) {
    Term result;
    ErrorList().attempt([&] { result = Rewriter(context_, rules, oracle_)(term); });
    return result;
}

void Suggester::study(Term term) {
    terms_.push_back(term);
    do {
        term = simplified(terms_.back(), rules_with());
    } while (term && learn_from(term));
}

bool Suggester::learn_from(Term term) {
    const Ruleset rules = rules_with();
    size_t searched = 0;
    for (const Term part : parts_of(term)) {
        if (searched == most_searched) break;
        if (!searched_.insert(part).second) continue;
        searched++;
        Opaque opaque;
        Conjecture found{opaque(part), {}};
        if (found.pattern.arity() == 0) continue;
        for (const Term fact : oracle_.facts().conditions()) {
            const Conjecture with_fact{found.pattern, found.pattern, {opaque(fact)}};
            if (with_fact.is_closed()) found.facts.push_back(with_fact.facts.front());
        }
        const auto simplify = [&](Term candidate) {
            const Term result = simplified(candidate, rules);
            return result ? result : found.pattern;
        };
        found.replacement = find_smaller(found.pattern, found.hypothesis(), simplify, solver_);
        if (!found.replacement) continue;

        const std::string example = expression_text(part, Annotate::Variables);
        const Conjecture wide = with_variables(found, solver_);
        std::vector<Conjecture> conjectures = with_constants(wide, solver_);
        conjectures.insert(conjectures.end(), {wide, found});
        if (std::ranges::any_of(conjectures,
                                [&](const Conjecture& each) { return adopt(each, term, example); }))
            return true;
    }
    return false;
}

bool Suggester::adopt(const Conjecture& conjecture, Term term, const std::string& example) {
    const std::string name = unused_name(conjecture.pattern);
    const ElemSet own{main_type(conjecture)};
    Term result;
    ErrorList().attempt(
        [&] { result = simplified(term, rules_with(rule_text(conjecture, name, own))); });
    if (!result || operator_count(result) >= operator_count(term) ||
        proved_types(conjecture, own) != own)
        return false;
    const bool has_other_types = is_generic(conjecture) && !own.has(Elem::Bool);
    const ElemSet others(has_other_types ? static_cast<uint16_t>(integers.mask() & ~own.mask())
                                         : uint16_t{0});
    found_.push_back({name, conjecture, own | proved_types(conjecture, others), example});
    return true;
}

std::string Suggester::unused_name(Term pattern) const {
    const std::string stem = name_for(pattern);
    const std::vector<SourcePtr> shipped = shipped_files();
    for (int number = 1;; number++) {
        std::string name = number == 1 ? stem : fmt::format("{}_{}", stem, number);
        const auto declares = [&](const SourcePtr& file) {
            return file->text.find("rule " + name + " ") != std::string::npos;
        };
        if (std::ranges::count(found_, name, &Suggestion::name) == 0 &&
            std::ranges::none_of(shipped, declares))
            return name;
    }
}

void Suggester::count_helped() {
    const Ruleset rules = rules_with();
    for (Suggestion& each : found_) each.helped = 0;
    for (const Term term : terms_) {
        std::set<std::string_view> fired;
        Rewriter rewriter(context_, rules, oracle_);
        rewriter.observe([&](const Firing& firing) { fired.insert(firing.rule); });
        ErrorList().attempt([&] { rewriter(term); });
        for (Suggestion& each : found_) each.helped += fired.count(each.name);
    }
    std::erase_if(found_, [](const Suggestion& each) { return each.helped == 0; });
    std::ranges::stable_sort(found_, std::greater(), &Suggestion::helped);
}

// Takes the rules in turn, and narrows each that does not fit with those before it or else makes it
// a comment.
std::string Suggester::keep_those_that_fit() {
    if (found_.empty() || fault_of(declarations()).empty()) return "";
    std::string comments;
    for (const Suggestion& each : std::exchange(found_, {})) {
        const std::string_view fault = fault_of(declarations() + each.text());
        Suggestion narrow = each;
        narrow.conjecture = with_single_summands(each.conjecture);
        if (fault.empty()) {
            found_.push_back(each);
        } else if (narrow.text() != each.text() &&
                   proved_types(narrow.conjecture, narrow.types) == narrow.types &&
                   fault_of(declarations() + narrow.text()).empty()) {
            found_.push_back(narrow);
        } else {
            comments += fmt::format("\n# Proved, but left out since {}:\n# {}", fault, each.text());
        }
    }
    if (!found_.empty()) count_helped();
    return comments;
}

std::string Suggester::rule_file() {
    count_helped();
    const std::string left_out = keep_those_that_fit();
    std::string text(heading);
    for (const Suggestion& each : found_) {
        text += fmt::format("\n# Helps {} {}. From: {}\n{}", each.helped,
                            each.helped == 1 ? "term" : "terms", each.example, each.text());
    }
    return formatted(make_source("<suggested>", text + left_out));
}

}  // namespace pleat
