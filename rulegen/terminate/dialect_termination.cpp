// Weighs a dialect's rules as Pleat's own are weighed, through terms of the same shape.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/rules/pattern.h"
#include "core/term/build.h"
#include "rulegen/terminate/dialect_check.h"
#include "rulegen/terminate/weight_order.h"

namespace pleat {
namespace {

// What tells operators apart, beside their names.
enum class Detail : bool { None, Types };

// A pattern does not name all flags, so they weigh nothing. A constant is a leaf that is lighter
// than any operator over it, so a host may fold or not.
std::vector<Term> shapes_of(const DialectInstance& instance, Detail detail) {
    Context& context = instance.guard.context();
    std::vector<Term> shapes;
    shapes.reserve(instance.parts.size());
    for (const RulePart& part : instance.parts) {
        if (part.kind != RulePart::Kind::Call) {
            shapes.push_back(part.kind == RulePart::Kind::Variable
                                 ? context.variable(part.name, Elem::U64)
                                 : context.make(Op::Undef, Elem::U64, {}));
            continue;
        }
        std::vector<Term> operands(part.operands.size());
        std::ranges::transform(part.operands, operands.begin(),
                               [&](size_t each) { return shapes[each]; });
        // The order of its operands must not matter to the weight either.
        if (part.callee->commutes) operands = {make(Op::BitXor, operands)};
        const Symbol name = context.intern(
            fmt::format("{}'{}", part.callee->name, detail == Detail::Types ? part.typing : 0));
        shapes.push_back(
            context.make(Op::Declared, Elem::U64, operands, static_cast<int64_t>(name)));
    }
    return shapes;
}

struct Suspect {
    const DialectRule* rule;
    const DialectInstance* instance;
};

// Gives the suspects whose rewrites `select` keeps, and those that keep their shape. The orders
// would take these to change nothing, but they change constants or flags.
std::vector<Suspect> sifted(const std::vector<Suspect>& suspects, Detail detail, auto select) {
    std::vector<Suspect> kept;
    std::vector<RuleInstance> stand_ins;
    stand_ins.reserve(suspects.size());
    std::vector<Rewrite> rewrites;
    rewrites.reserve(suspects.size());
    for (const auto& [rule, instance] : suspects) {
        const std::vector<Term> shapes = shapes_of(*instance, detail);
        const Term pattern = shapes[instance->pattern];
        const Term replacement = shapes[instance->replacement];
        stand_ins.push_back({Elem::U64, pattern, replacement, pattern.context().truth(true), {}});
        if (canonical_pattern(pattern, Collect::No) ==
            canonical_pattern(replacement, Collect::No)) {
            kept.push_back({rule, instance});
        } else {
            rewrites.push_back({&rule->heading, &stand_ins.back(), pattern, replacement, {}});
        }
    }
    for (const Rewrite& each : select(rewrites))
        kept.push_back(suspects[each.instance - stand_ins.data()]);
    return kept;
}

// Such a rule fires only if an operator lacks a flag that it writes. Where all write the same flags
// on an operator, fewer lack them after each step.
bool only_add_flags(const std::vector<Suspect>& suspects) {
    std::map<const Declaration*, FlagSet> written;
    for (const auto& [rule, instance] : suspects) {
        if (!changes_only_flags(*instance)) return false;
        for (size_t i = instance->pattern + 1; i <= instance->replacement; i++) {
            const RulePart& part = instance->parts[i];
            if (written.try_emplace(part.callee, part.flags).first->second != part.flags)
                return false;
        }
    }
    return true;
}

bool differ_only_in_flags(const DialectInstance& instance, size_t before, size_t after) {
    const RulePart& a = instance.parts[before];
    const RulePart& b = instance.parts[after];
    if (before == after) return true;
    if (a.kind != b.kind || a.type != b.type || a.kind == RulePart::Kind::Variable) return false;
    return a.constant == b.constant && a.callee == b.callee &&
           std::ranges::equal(a.operands, b.operands, [&](size_t left, size_t right) {
               return differ_only_in_flags(instance, left, right);
           });
}

}  // namespace

bool changes_only_flags(const DialectInstance& instance) {
    return differ_only_in_flags(instance, instance.pattern, instance.replacement);
}

std::vector<Diagnostic> check_termination(const DialectRuleset& ruleset, const ProofCache& cache) {
    std::vector<Suspect> left;
    for (const DialectRule& rule : ruleset.rules) {
        for (const DialectInstance& instance : rule.instances) left.push_back({&rule, &instance});
    }
    for (const Detail detail : {Detail::None, Detail::Types}) {
        left = sifted(left, detail, [&](const std::vector<Rewrite>& rewrites) {
            return remove_lighter(rewrites, Collect::No, cache);
        });
        if (only_add_flags(left)) return {};
    }
    const std::vector<Suspect> few = sifted(
        left, Detail::None,
        [](const std::vector<Rewrite>& rewrites) { return conflicting(rewrites, Collect::No); });
    std::vector<std::string> names;
    Location where;
    for (const auto& [rule, instance] : few.empty() ? left : few) {
        if (std::ranges::count(names, rule->heading.name) == 0) names.push_back(rule->heading.name);
        where = rule->heading.where;
    }
    return {{where,
             fmt::format("ruleset '{}' could not be shown to terminate; at fault: {}", ruleset.name,
                         fmt::join(names, ", ")),
             "no one order makes each of them shrink a term; a ruleset of its own may help"}};
}

}  // namespace pleat
