#include "rulegen/emit/dialect_matchers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "core/dialect/plan.h"
#include "core/support/c_names.h"
#include "rulegen/emit/decision_tree.h"
#include "rulegen/emit/step_text.h"

namespace pleat {
namespace {

using Kind = Declaration::Kind;

std::string identifier_for(std::string name) {
    std::ranges::replace(name, '.', '_');
    return name;
}

std::string number_text(const OperatorId& id) {
    return fmt::format("{} /* {} */", id.number, id.name);
}

std::string argument(const Recipe& recipe) {
    if (recipe.is_constant) return scalar_text(recipe);
    return register_text(std::get<TermRegister>(recipe.head));
}

std::string question(const Recipe& recipe) {
    if (recipe.is_constant) return scalar_text(recipe) + ".bits != 0";
    return fmt::format("m.guard({}, {{{}}})", number_text(std::get<OperatorId>(recipe.head)),
                       listed(recipe.operands, argument));
}

std::string draft(const Recipe& recipe) {
    if (recipe.is_constant || std::holds_alternative<TermRegister>(recipe.head))
        return fmt::format("m.{}({})", recipe.is_constant ? "constant" : "keep", argument(recipe));
    const std::string operands = listed(recipe.operands, draft);
    const std::string type = type_text(recipe.elem);
    if (const auto* id = std::get_if<OperatorId>(&recipe.head)) {
        if (id->is_constructor)
            return fmt::format("m.construct({}, {}, {{{}}})", number_text(*id), type, operands);
        return fmt::format("m.build({}, {}, {}, {{{}}})", number_text(*id), id->flags, type,
                           operands);
    }
    switch (std::get<Recipe::Reuse>(recipe.head)) {
    case Recipe::Reuse::Repeated: return fmt::format("m.repeat({})", operands);
    case Recipe::Reuse::Trimmed: return fmt::format("m.trim({})", operands);
    default: return fmt::format("m.reuse({})", operands);
    }
}

// Only the steps that name a declaration read otherwise than on Pleat's own terms.
std::string text(const Step& step) {
    if (const auto* is = std::get_if<step::IsOperator>(&step))
        return fmt::format("if (m.is({}, {})) {{", register_text(is->term), number_text(is->id));
    if (const auto* guard = std::get_if<step::Guard>(&step))
        return fmt::format("if (m.holds({})) {{", condition_text(guard->condition, question));
    if (const auto* replace = std::get_if<step::Replace>(&step)) {
        return fmt::format("if (m.replace({}, {})) {{ return true;", string_literal(replace->rule),
                           draft(replace->replacement));
    }
    return step_text(step);
}

// The cases of a switch that calls the adapter's guards, or its constructors.
std::string calls_text(const Dialect& dialect, Kind kind) {
    std::string cases;
    for (const Declaration& each : dialect.declarations) {
        if (each.kind != kind) continue;
        std::vector<std::string> arguments;
        if (kind == Kind::Constructor) arguments.emplace_back("type");
        for (size_t i = 0; i < each.arity(); i++)
            arguments.push_back(
                fmt::format("a[{}].{}", i, each.takes_bits(i) ? "bits()" : "node(ir)"));
        cases += fmt::format("  case {}: return ir.{}({});\n", each.number, each.name,
                             fmt::join(arguments, ", "));
    }
    return fmt::format("  switch (number) {{\n{}  default: return {{}};\n  }}\n", cases);
}

std::string names_text(const Dialect& dialect) {
    std::string operators;
    for (const Declaration& each : dialect.declarations) {
        operators += fmt::format(
            "  {{{}{}}},\n", string_literal(each.name),
            each.kind != Kind::Operator
                ? ""
                : fmt::format(", A::Op::{}, {}", enumerator_for(each.name), each.commutes));
    }
    std::string flags;
    for (const std::string& each : dialect.flags)
        flags += fmt::format("  {{{}, static_cast<unsigned>(A::Flag::{})}},\n",
                             string_literal(each), enumerator_for(each));
    std::string to_elem;
    std::string to_type;
    for (const auto& [bits, name] : dialect.types) {
        to_elem += fmt::format("  if (type == A::Type::{}) return {};\n", enumerator_for(name),
                               type_text(bits));
        to_type += fmt::format("  if (elem == {}) return A::Type::{};\n", type_text(bits),
                               enumerator_for(name));
    }
    return fmt::format(
        "template <typename A>\nstruct {}_dialect {{\n using Adapter = A;\n"
        " static constexpr std::array<OperatorRow<A>, {}> operators{{{{\n{} }}}};\n"
        " static constexpr std::array<std::pair<std::string_view, unsigned>, {}> flags{{{{\n{} "
        "}}}};\n"
        " static Elem elem(typename A::Type type) {{\n{}  return Elem::None;\n }}\n"
        " static typename A::Type type(Elem elem) {{\n{}  return {{}};\n }}\n"
        " static bool guard(A& ir, size_t number, const auto& a) {{\n{} }}\n"
        " static typename A::Node construct(A& ir, size_t number, typename A::Type type, const "
        "auto& a) {{\n{} }}\n"
        "}};\n\n",
        identifier_for(dialect.name), dialect.declarations.size(), operators, dialect.flags.size(),
        flags, to_elem, to_type, calls_text(dialect, Kind::Guard),
        calls_text(dialect, Kind::Constructor));
}

// A function for each operator at the root, and one that chooses among those.
std::string ruleset_text(const DialectRuleset& ruleset) {
    std::vector<Plan> plans;
    for (const DialectRule& rule : ruleset.rules)
        std::ranges::move(plans_for(rule), std::back_inserter(plans));
    const std::string name = identifier_for(ruleset.name);
    std::string functions;
    std::string cases;
    for (const DecisionTree& root : merge_plans(plans)) {
        const OperatorId& id = std::get<step::IsOperator>(root.step).id;
        functions += fmt::format(
            "template <typename M>\nbool at_{}(M& m, const typename M::Seen t0) {{\n", id.number);
        functions += trees_text(root.branches, text);
        functions += " return false;\n}\n\n";
        cases +=
            fmt::format(" case A::Op::{}: if ({}_trees::at_{}(m, t0)) return m.result(); break;\n",
                        enumerator_for(id.name), name, id.number);
    }
    return fmt::format(
        "namespace {0}_trees {{\n\n{1}}}\n\n"
        "template <typename A>\n"
        "std::optional<Rewritten<typename A::Node>> {0}(A& ir, typename A::Node node) {{\n"
        " DialectMatch<{2}_dialect<A>> m(ir);\n"
        " switch (const auto t0 = m.start(node); t0.op) {{\n{3} default: break;\n }}\n"
        " return std::nullopt;\n}}\n\n",
        name, functions, identifier_for(ruleset.dialect->name), cases);
}

void require_function_names(const DialectBook& book) {
    std::set<std::string> taken{"Op",           "Elem",        "ElemSet", "Scalar", "Rewritten",
                                "DialectMatch", "OperatorRow", "size_t",  "A",      "AllRulesets"};
    for (const auto& dialect : book.dialects) {
        if (!taken.insert(identifier_for(dialect->name) + "_dialect").second)
            throw Error(
                fmt::format("in C++, the dialect '{}' has the name of another", dialect->name));
    }
    for (const DialectRuleset& each : book.rulesets) {
        const std::string name = identifier_for(each.name);
        if (is_taken_in_c_source(name) || !taken.insert(name).second ||
            !taken.insert(name + "_trees").second)
            throw Error(each.where, fmt::format("C++ has another use for the name '{}'", name),
                        "a ruleset becomes a function of its own name");
    }
}

}  // namespace

std::string emit_dialect_matchers(const DialectBook& book, const std::string& prefix) {
    require_function_names(book);
    std::string body;
    for (const auto& dialect : book.dialects) body += names_text(*dialect);
    std::string attempts;
    for (const DialectRuleset& each : book.rulesets) {
        body += ruleset_text(each);
        attempts += fmt::format("  if (auto found = {0}_matchers::{1}(ir, node)) return found;\n",
                                prefix, identifier_for(each.name));
    }
    return fmt::format(
        "// Generated by pleat-rules. Edit the rule files instead.\n#pragma once\n"
        "#pragma GCC system_header\n\n#include \"core/dialect/match.h\"\n\n"
        "namespace pleat::{0}_matchers {{\n\n{1}"
        "// Each ruleset in turn.\nstruct AllRulesets {{\n template <typename A>\n"
        " std::optional<Rewritten<typename A::Node>> operator()(A& ir, typename A::Node node) "
        "const {{\n"
        "{2}  return std::nullopt;\n }}\n}};\n\n}}\n\nnamespace {0} = pleat::{0}_matchers;\n",
        prefix, body, attempts);
}

}  // namespace pleat
