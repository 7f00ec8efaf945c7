#include "rulegen/emit/dialect_matchers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include <algorithm>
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

std::string node(const Recipe& recipe) {
    if (recipe.is_constant) return fmt::format("m.make({})", scalar_text(recipe));
    const auto* id = std::get_if<OperatorId>(&recipe.head);
    if (id == nullptr) return argument(recipe) + ".node";
    return fmt::format("m.make({}, {}, {}, std::array{{{}}})", number_text(*id), id->flags,
                       type_text(recipe.elem), listed(recipe.operands, node));
}

// Whether nothing in it can overflow, is reused with care, is constructed or stands there twice.
bool is_plain(const Recipe& recipe, std::vector<const Recipe*>& built) {
    if (recipe.elem == Elem::Index || std::holds_alternative<Recipe::Reuse>(recipe.head) ||
        recipe.is_constructed())
        return false;
    if (recipe.op() == Op::Declared) {
        if (std::ranges::any_of(built, [&](const Recipe* each) { return *each == recipe; }))
            return false;
        built.push_back(&recipe);
    }
    return std::ranges::all_of(recipe.operands,
                               [&](const Recipe& each) { return is_plain(each, built); });
}

// Under another operator than the subject's, a plain replacement is sure to fire.
bool needs_draft(const Recipe& replacement, const OperatorId& root) {
    std::vector<const Recipe*> built;
    return (replacement.op() == Op::Declared && replacement.name() == root.name) ||
           !is_plain(replacement, built);
}

// Only the steps that name a declaration read otherwise than on Pleat's own terms.
std::string text(const Step& step, const OperatorId& root) {
    if (const auto* is = std::get_if<step::IsOperator>(&step))
        return fmt::format("if (m.is({}, {})) {{", register_text(is->term), number_text(is->id));
    if (const auto* guard = std::get_if<step::Guard>(&step))
        return fmt::format("if (m.holds({})) {{", condition_text(guard->condition, question));
    if (const auto* replace = std::get_if<step::Replace>(&step)) {
        if (!needs_draft(replace->replacement, root))
            return fmt::format("{{ return m.fire({}, {});", string_literal(replace->rule),
                               node(replace->replacement));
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
        const auto call = [&] {
            return fmt::format("ir.{}({})", each.name, fmt::join(arguments, ", "));
        };
        const std::string plain = call();
        cases += fmt::format("  case {}:\n", each.number);
        if (const size_t last = each.arity() - 1;
            kind == Kind::Guard && last > 0 && !each.takes_bits(last)) {
            arguments.back() = fmt::format("Bits{{a[{}].bits()}}", last);
            cases +=
                fmt::format("   if constexpr (requires {{ {0}; }}) if (!a[{1}].made) return {0};\n",
                            call(), last);
        }
        cases += fmt::format("   return {};\n", plain);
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

// By the name of an operator, the calls that try the rules with it at their root.
using Attempts = std::map<std::string, std::vector<std::string>>;

// A function for each operator at the root.
std::string trees_of(const DialectRuleset& ruleset, Attempts& attempts) {
    std::vector<Plan> plans;
    for (const DialectRule& rule : ruleset.rules)
        std::ranges::move(plans_for(rule), std::back_inserter(plans));
    const std::string scope = identifier_for(ruleset.name) + "_trees";
    std::string functions;
    for (const DecisionTree& root : merge_plans(plans)) {
        const OperatorId& id = std::get<step::IsOperator>(root.step).id;
        const std::string name = "at" + enumerator_for(id.name);
        functions += fmt::format(
            "template <typename M>\nbool {}(M& m, const typename M::Seen t0) {{\n{} return "
            "false;\n}}\n\n",
            name, trees_text(root.branches, [&](const Step& step) { return text(step, id); }));
        attempts[id.name].push_back(fmt::format("{}::{}(m, t0)", scope, name));
    }
    return fmt::format("namespace {} {{\n\n{}}}\n\n", scope, functions);
}

// A statement that chooses among those functions, and returns if a rule fires. Most nodes are the
// root of no rule, and fail its first test.
std::string dispatch_text(const Dialect& dialect, const Attempts& attempts) {
    std::string is_root = "false";
    std::string cases;
    for (const auto& [name, calls] : attempts) {
        const std::string op = "A::Op::" + enumerator_for(name);
        is_root += " || op == " + op;
        cases += fmt::format("  case {}: if ({}) return m.result(); break;\n", op,
                             fmt::join(calls, " || "));
    }
    return fmt::format(
        " if (const auto op = ir.op(node); {}) {{\n  DialectMatch<{}_dialect<A>> m(ir);\n"
        "  switch (const auto t0 = m.start(node, op); op) {{\n{}  default: break;\n  }}\n }}\n",
        is_root, identifier_for(dialect.name), cases);
}

std::string entry_text(std::string_view name, std::string_view qualifier, std::string_view blocks) {
    return fmt::format(
        "template <typename A>\n"
        "std::optional<Rewritten<typename A::Node>> {}(A& ir, typename A::Node node){} {{\n"
        "{} return std::nullopt;\n}}\n",
        name, qualifier, blocks);
}

void require_function_names(const DialectBook& book) {
    std::set<std::string> taken{"Op",     "Elem",      "ElemSet",      "Scalar",
                                "Bits",   "Rewritten", "DialectMatch", "OperatorRow",
                                "size_t", "A",         "AllRulesets"};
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
    std::map<const Dialect*, Attempts> together;
    for (const DialectRuleset& each : book.rulesets) {
        Attempts attempts;
        body += trees_of(each, attempts);
        body += entry_text(identifier_for(each.name), "", dispatch_text(*each.dialect, attempts)) +
                "\n";
        for (const auto& [op, calls] : attempts)
            together[each.dialect][op].push_back(calls.front());
    }
    std::string blocks;
    for (const auto& dialect : book.dialects) {
        if (together.contains(dialect.get()))
            blocks += dispatch_text(*dialect, together.at(dialect.get()));
    }
    return fmt::format(
        "// Generated by pleat-rules. Edit the rule files instead.\n#pragma once\n"
        "#pragma GCC system_header\n\n#include \"core/dialect/match.h\"\n\n"
        "namespace pleat::{0}_matchers {{\n\n{1}// Each ruleset in turn.\nstruct AllRulesets "
        "{{\n{2}}};\n\n"
        "}}\n\nnamespace {0} = pleat::{0}_matchers;\n",
        prefix, body, entry_text("operator()", " const", blocks));
}

}  // namespace pleat
