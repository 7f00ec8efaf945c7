#include "rulegen/emit/step_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

namespace pleat {
namespace {

std::string name(TermRegister term) {
    return fmt::format("t{}", static_cast<int>(term));
}
std::string name(ConstantRegister constant) {
    return fmt::format("k{}", static_cast<int>(constant));
}
std::string name(CursorRegister cursor) {
    return fmt::format("c{}", static_cast<int>(cursor));
}
std::string name(ListRegister list) {
    return fmt::format("l{}", static_cast<int>(list));
}

std::string scalar(const Recipe& recipe) {
    if (const auto* source = std::get_if<ConstantRegister>(&recipe.head)) return name(*source);
    const std::string type = type_text(recipe.elem);
    if (const auto* literal = std::get_if<Recipe::Literal>(&recipe.head)) {
        return fmt::format(
            "Scalar{{{}, {}}}", type,
            literal->bits == INT64_MIN ? "INT64_MIN" : std::to_string(literal->bits));
    }
    if (recipe.op() == Op::Declared) {
        return fmt::format("m.{}({}, {}, std::array{{{}}})",
                           recipe.is_constructed() ? "construct" : "compute",
                           string_literal(recipe.name()), type, listed(recipe.operands, scalar));
    }
    return fmt::format("m.compute({}, {}, {{{}}})", op_text(recipe.op()), type,
                       listed(recipe.operands, scalar));
}

std::string term(const Recipe& recipe) {
    if (recipe.is_constant)
        return fmt::format("m.constant({}, {})", scalar(recipe), recipe.is_wide);
    if (const auto* source = std::get_if<TermRegister>(&recipe.head)) return name(*source);
    if (recipe.is_constructed()) {
        return fmt::format("m.construct({}, {}, std::array{{{}}})", string_literal(recipe.name()),
                           type_text(recipe.elem), listed(recipe.operands, term));
    }
    return fmt::format("m.build({}, {}, {}, {{{}}}{})", op_text(recipe.op()),
                       type_text(recipe.elem), recipe.is_wide, listed(recipe.operands, term),
                       recipe.name().empty() ? "" : ", " + string_literal(recipe.name()));
}

std::string question(const Recipe& recipe) {
    const std::vector<Recipe>& operands = recipe.operands;
    const std::string_view spelling = info(recipe.op()).spelling;
    switch (recipe.op()) {
    case Op::Known:
        if (const Recipe& claim = operands.front(); claim.is_open_comparison())
            return fmt::format("m.known({}, {})", op_text(claim.op()),
                               listed(claim.operands, term));
        [[fallthrough]];
    case Op::Proved:
    case Op::Uses:
    case Op::Disjoint:
    case Op::Pure: return fmt::format("m.{}({})", spelling, listed(operands, term));
    case Op::Guard:
        return fmt::format("m.guard({}, std::array{{{}}})", string_literal(recipe.name()),
                           listed(operands, term));
    default: return fmt::format("{}.bits != 0", scalar(recipe));
    }
}

std::string text(const step::IsOperator& is) {
    std::string test = fmt::format("m.is({}, {})", name(is.term), op_text(is.id.op));
    if (is.arity) test += fmt::format(" && m.arity({}) == {}", name(is.term), *is.arity);
    if (!is.id.name.empty())
        test += fmt::format(" && m.is_named({}, {})", name(is.term), string_literal(is.id.name));
    return fmt::format("if ({}) {{", test);
}
std::string text(const step::HasFlags& has) {
    return fmt::format("if (m.has_flags({}, {})) {{", name(has.term), has.flags);
}
std::string text(const step::IsStable& is) {
    return fmt::format("if (m.is_stable({})) {{", name(is.term));
}
std::string text(const step::IsType& is) {
    return fmt::format("if (m.type({}) == {}) {{", name(is.term), type_text(is.type));
}
std::string text(const step::BindRuleType& bind) {
    return fmt::format("if (const Elem type = m.type({}); ElemSet({}).has(type)) {{",
                       name(bind.term), bind.types.mask());
}
std::string text(const step::HasRuleType& has) {
    return fmt::format("if (m.type({}) == type) {{", name(has.term));
}
std::string text(const step::Operand& get) {
    return fmt::format("{{ const auto {} = m.operand({}, {});", name(get.operand), name(get.term),
                       get.position);
}
std::string text(const step::EitherWay& pair) {
    return fmt::format(
        "for (int i = 0; i < 2; i++) {{ const auto {1} = m.operand({0}, i), "
        "{2} = m.operand({0}, 1 - i);",
        name(pair.term), name(pair.first), name(pair.second));
}
std::string text(const step::Same& same) {
    return fmt::format("if ({} == {}) {{", name(same.term), name(same.earlier));
}
std::string text(const step::IsConstant& is) {
    return fmt::format("if (m.is_constant({0})) {{ const Scalar {1} = m.value({0});", name(is.term),
                       name(is.value));
}
std::string text(const step::Equals& equals) {
    return fmt::format("if (m.holds({} == {})) {{", name(equals.constant), scalar(equals.value));
}
std::string text(const step::Compute& compute) {
    return fmt::format("if (const Scalar {} = {}; m.holds(true)) {{", name(compute.constant),
                       scalar(compute.value));
}
std::string text(const step::Guard& guard) {
    return fmt::format("if (m.holds({})) {{", condition_text(guard.condition, question));
}
std::string text(const step::Replace& replace) {
    std::string reports;
    for (const auto& [variable, source] : replace.bindings) {
        reports += fmt::format(" m.report({}, {});", string_literal(variable),
                               std::visit([](auto each) { return name(each); }, source));
    }
    return fmt::format("if (m.replace({}, {}{})) {{ if (m.is_watched()) {{{} }} return true;",
                       string_literal(replace.rule), term(replace.replacement),
                       replace.left_over ? ", &" + name(*replace.left_over) : "", reports);
}

std::string text(const step::HasAtoms& has) {
    return fmt::format("if (mentions({}, {}, {}, {})) {{", op_text(has.list), name(has.term),
                       op_text(has.atom), has.count);
}
std::string text(const step::Covers& has) {
    return fmt::format("if (covers({}, {})) {{", name(has.whole), name(has.part));
}
std::string text(const step::Open& open) {
    return fmt::format("if (const OperandList {0}({1}, {2}); {0}.has_at_least({3})) {{",
                       name(open.list), op_text(open.op), name(open.term), open.least);
}
std::string each_position(ListRegister list, ListRegister rest) {
    return fmt::format(
        "for (int i = {0}.first(); {0}.is_position(i); i = {0}.after(i)) {{ "
        "const auto {1} = {0}.without(i);",
        name(list), name(rest));
}
std::string text(const step::Pick& pick) {
    return each_position(pick.list, pick.rest) +
           fmt::format(" const auto {} = {}[i];", name(pick.operand), name(pick.list));
}
std::string text(const step::PickSummand& pick) {
    return each_position(pick.list, pick.rest) +
           fmt::format(
               " if (m.is_constant({0}[i])) continue; const auto {1} = atom_in({0}[i]); "
               "const Scalar {2} = coefficient_in({0}[i]);",
               name(pick.list), name(pick.atom), name(pick.coefficient));
}
std::string text(const step::TakeConstant& take) {
    return fmt::format("if (auto [{0}, {1}] = std::pair({2}, Scalar()); {0}.take_constant({1})) {{",
                       name(take.rest), name(take.constant), name(take.list));
}
std::string text(const step::Take& take) {
    return fmt::format("if (auto {0} = {1}; {0}.take({2}, {3})) {{", name(take.rest),
                       name(take.list), name(take.part), scalar(take.coefficient));
}
std::string text(const step::Rest& rest) {
    return fmt::format("if (const auto {} = m.rest({})) {{", name(rest.term), name(rest.list));
}
std::string text(const step::Exhausted& is) {
    return fmt::format("if ({}.is_empty()) {{", name(is.list));
}

std::string text(const step::HasRank& has) {
    return fmt::format("if ({}.type().rank == {}) {{", name(has.term), has.rank);
}
std::string text(const step::Adjacent& run) {
    std::string loop = fmt::format(
        "for (size_t i = 0; i + {1} <= {0}.arity(); i++) {{ "
        "const auto {2} = OperandList::around({0}, i, {1});",
        name(run.block), run.statements.size(), name(run.rest));
    for (size_t i = 0; i < run.statements.size(); i++)
        loop += fmt::format(" const auto {} = {}[i + {}];", name(run.statements[i]),
                            name(run.block), i);
    return loop;
}
std::string text(const step::IsScalar& is) {
    return fmt::format("if (m.is_scalar({})) {{", name(is.term));
}
std::string text(const step::HasLanes& has) {
    return fmt::format("if (m.has_lanes({}, {})) {{", name(has.term), has.is_first);
}
std::string text(const step::PickAttribute& pick) {
    return fmt::format(
        "for (size_t i = 0; i < {0}.arity(); i++) {{ const auto {2} = m.operand({0}, i); "
        "if (!is_attribute({2}, {1})) continue; const auto {3} = other_attributes({0}, i);",
        name(pick.attributes), pick.kind, name(pick.found), name(pick.others));
}
std::string text(const step::Fresh& fresh) {
    if (fresh.type.is_vector()) {
        return fmt::format(
            "{{ const auto {} = t0.context().fresh({}, m.constant({{{}, 0}}, true).type());",
            name(fresh.name), string_literal(fresh.hint), type_text(fresh.type.elem));
    }
    const std::string elem =
        fresh.type.elem == Elem::None ? "Elem::None" : type_text(fresh.type.elem);
    return fmt::format("{{ const auto {} = t0.context().fresh({}, Type({}){});", name(fresh.name),
                       string_literal(fresh.hint), elem,
                       fresh.type.is_array() ? fmt::format(".array({})", fresh.type.rank) : "");
}

std::string text(const step::Begin& begin) {
    return fmt::format("{{ const Cursor {}({});", name(begin.cursor), name(begin.block));
}
std::string text(const step::Skip& skip) {
    return fmt::format(
        "for (auto [{0}, i] = std::pair({1}, 0); {0}{3}; {0} = {0}.later({2}), i++) {{",
        name(skip.later), name(skip.cursor), skip.enters_lets,
        skip.is_bounded ? " && i <= Cursor::longest_inner_run" : "");
}
std::string text(const step::Next& take) {
    return fmt::format("if (const auto {1} = {0}.statement()) {{ const auto {2} = {0}.after();",
                       name(take.cursor), name(take.statement), name(take.after));
}
std::string text(const step::AtEnd& is) {
    return fmt::format("if (!{}.statement()) {{", name(is.cursor));
}
std::string text(const step::Between& run) {
    return fmt::format("{{ const auto {} = {}.{};", name(run.run), name(run.begin),
                       run.end ? fmt::format("run_up_to({})", name(*run.end)) : "rest()");
}
std::string text(const step::IsOutside& is) {
    return fmt::format("if (!depends_on_run({}, {})) {{", name(is.term), name(is.run));
}
std::string text(const step::WellScoped& is) {
    return fmt::format("if (const auto {0} = well_scoped(t0, {1}); m.holds(bool({0}))) {{",
                       name(is.closed), term(is.replacement));
}

}  // namespace

std::string step_text(const Step& step) {
    return std::visit([](const auto& each) { return text(each); }, step);
}

std::string scalar_text(const Recipe& recipe) {
    return scalar(recipe);
}

std::string register_text(TermRegister term) {
    return name(term);
}

std::string condition_text(const Recipe& recipe, std::string (*leaf_text)(const Recipe&)) {
    if (recipe.op() == Op::Not)
        return fmt::format("!({})", condition_text(recipe.operands.front(), leaf_text));
    if (recipe.op() != Op::And && recipe.op() != Op::Or) return leaf_text(recipe);
    return fmt::format("({} {} {})", condition_text(recipe.operands.front(), leaf_text),
                       info(recipe.op()).spelling,
                       condition_text(recipe.operands.back(), leaf_text));
}

std::string listed(const std::vector<Recipe>& recipes, std::string (*show)(const Recipe&)) {
    std::vector<std::string> items(recipes.size());
    std::ranges::transform(recipes, items.begin(), show);
    return fmt::format("{}", fmt::join(items, ", "));
}

std::string type_text(Elem elem) {
    if (elem == Elem::None) return "type";
    std::string text(name_of(elem));
    text.front() = static_cast<char>(std::toupper(text.front()));
    return "Elem::" + text;
}

std::string op_text(Op op) {
    return fmt::format("Op::{}", info(op).enumerator);
}

std::string string_literal(std::string_view text) {
    std::string out = "\"";
    for (const unsigned char c : text) {
        out += std::isalnum(c) != 0 || c == '_' || c == ' ' ? std::string(1, static_cast<char>(c))
                                                            : fmt::format("\\{:03o}", c);
    }
    return out + '"';
}

}  // namespace pleat
