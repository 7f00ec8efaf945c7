#include "tools/suggest/rule_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/rules/pattern.h"
#include "core/syntax/print.h"

namespace pleat {
namespace {

std::string word_for(Term term) {
    static constexpr std::array<std::pair<Op, std::string_view>, 15> words{
        {{Op::Add, "sum"},
         {Op::Mul, "product"},
         {Op::Lt, "less"},
         {Op::Le, "at_most"},
         {Op::Eq, "equal"},
         {Op::Ne, "unequal"},
         {Op::And, "both"},
         {Op::Or, "either"},
         {Op::BitAnd, "and"},
         {Op::BitOr, "or"},
         {Op::BitXor, "xor"},
         {Op::BitNot, "complement"},
         {Op::Shl, "shift_left"},
         {Op::Shr, "shift_right"},
         {Op::Neg, "negation"}}};
    if (is_scaled(term) && summand_of(term).coefficient == -1) return "negation";
    for (const auto& [op, word] : words) {
        if (term.is(op)) return std::string(word);
    }
    std::string word(info(term.op()).enumerator);
    for (char& each : word) each = static_cast<char>(std::tolower(each));
    return word;
}

// Variables are x, y, z and so on, and constants c0, c1, in the order that they are read.
Conjecture renamed(const Conjecture& conjecture) {
    static constexpr std::string_view letters = "xyzwuvst";
    TermMap<Term> names;
    size_t variables = 0;
    size_t constants = 0;
    const std::function<void(Term)> visit = [&](Term term) {
        for (const Term operand : term.operands()) visit(operand);
        if (!term.is(Op::Var) || names.contains(term)) return;
        const size_t number = is_constant_pattern(term) ? constants++ : variables++;
        const std::string name = is_constant_pattern(term) ? fmt::format("c{}", number)
                                 : number < letters.size() ? std::string(1, letters[number])
                                                           : fmt::format("x{}", number);
        names[term] = term.context().variable(name, term.type());
    };
    visit(conjecture.pattern);
    return conjecture.with([&](Term each) { return substitute(each, names); });
}

// Marks what is computed from constants, after folding what is computed from literals.
Term with_folds(Term term) {
    if (term.arity() == 0) return term;
    if (is_constant_pattern(term))
        return term.contains(Op::Var) ? make(Op::Fold, {term}) : canonicalised(term);
    std::vector<Term> operands;
    for (const Term operand : term.operands()) operands.push_back(with_folds(operand));
    return with_operands(term, operands);
}

// As `index`, whose literals are printed with no type. Ones at the top are written with `~`.
Term untyped(Term term) {
    if (term.elem() == Elem::Bool && term.arity() == 0) return term;
    Context& context = term.context();
    if (term.is(Op::Var)) return context.variable(term.symbol(), Elem::Index);
    if (term.is(Op::Const)) {
        const int64_t value = coefficient_of(term.value());
        if (value >= 0 || !unsigned_ints.has(term.elem())) return context.index(value);
        return context.make(Op::BitNot, Elem::Index, {context.variable(std::to_string(~value))});
    }
    std::vector<Term> operands;
    for (const Term operand : term.operands()) {
        const bool is_signed = (term.is(Op::Add) || term.is(Op::Mul)) && operand.is(Op::Const);
        operands.push_back(is_signed ? context.index(coefficient_of(operand.value()))
                                     : untyped(operand));
    }
    return context.make(term.op(), term.elem() == Elem::Bool ? Elem::Bool : Elem::Index, operands);
}

std::string text_of(Term term, bool is_generic) {
    return is_generic ? expression_text(untyped(term)) : expression_text(term, Annotate::Variables);
}

// `c0 > 0` reads better than `0 < c0`.
std::string test_text(Term test, bool is_generic) {
    if (!(test.is(Op::Lt) || test.is(Op::Le)) || !test.left().is(Op::Const) ||
        !test.right().is(Op::Var))
        return text_of(test, is_generic);
    return fmt::format("{} {} {}", test.right().name(),
                       test.is(Op::Lt) ? ">" : ">=", to_string(test.left().value()));
}

std::vector<std::string_view> type_names(ElemSet types) {
    std::vector<std::string_view> names;
    for (const Elem elem : types.members()) {
        const bool is_signed = signed_ints.has(elem);
        const ElemSet family = is_signed ? signed_ints : unsigned_ints;
        const std::string_view name = family.has(elem) && (types & family) == family
                                          ? (is_signed ? "int" : "uint")
                                          : name_of(elem);
        if (names.empty() || names.back() != name) names.push_back(name);
    }
    return names;
}

}  // namespace

std::string name_for(Term pattern) {
    std::vector<std::string> inner;
    for (Term operand : pattern.operands()) {
        if (is_sum_pattern(operand, Collect::Yes) && operand.is(Op::Mul)) operand = operand.left();
        if (operand.arity() == 0 || inner.size() == 2) continue;
        const std::string word = word_for(operand);
        if (inner.empty() || inner.front() != word) inner.push_back(word);
    }
    return inner.empty() ? word_for(pattern)
                         : fmt::format("{}_of_{}", word_for(pattern), fmt::join(inner, "_and_"));
}

Elem main_type(const Conjecture& conjecture) {
    for (const Term each : find_all(conjecture.pattern, Op::Var)) {
        if (integers.has(each.elem())) return each.elem();
    }
    return Elem::Bool;
}

bool is_generic(const Conjecture& conjecture) {
    const Elem main = main_type(conjecture);
    return std::ranges::all_of(post_order(conjecture.whole()), [&](Term each) {
        return each.is(Op::List) ||
               (!each.is(Op::Cast) && (each.elem() == main || each.elem() == Elem::Bool));
    });
}

std::string rule_text(const Conjecture& conjecture, std::string_view name, ElemSet types) {
    const bool generic = is_generic(conjecture);
    const Conjecture rule = renamed(conjecture);
    const auto text = [&](Term term) { return text_of(term, generic); };
    std::vector<std::string> guards;
    for (const Term test : rule.tests) guards.push_back(test_text(test, generic));
    for (const Term fact : rule.facts) guards.push_back(fmt::format("known({})", text(fact)));
    return fmt::format("rule {} for {}:  {}  =>  {}{}{}\n", name,
                       fmt::join(type_names(types), ", "), text(rule.pattern),
                       text(with_folds(rule.replacement)), guards.empty() ? "" : "  if ",
                       fmt::join(guards, " && "));
}

}  // namespace pleat
