#include "core/dialect/declarations.h"

#include <fmt/format.h>

#include "core/support/c_names.h"
#include "core/term/build.h"
#include "core/term/traverse.h"

namespace pleat {
namespace {

using Kind = Declaration::Kind;

constexpr size_t most_flags = 32;
// What an adapter has beside its guards and constructors.
constexpr std::array<std::string_view, 13> adapter_members{
    "Node",     "Op",   "Type",          "Flag",      "op",     "type", "operand",
    "constant", "make", "make_constant", "is_stable", "freeze", "flags"};

// The parts of a declaration. A guard has no result, and only an operator has clauses.
struct Written {
    Kind kind;
    NodeId name;
    std::vector<NodeId> parameters;
    std::optional<NodeId> result;
    NodeId types;
    NodeId body;
    std::vector<NodeId> clauses;

    Written(const Tree& tree, NodeId node) {
        const Form form = tree.form(node);
        const std::vector<NodeId> parts = tree.children(node);
        auto next = parts.begin();
        kind = form == Form::OpDecl ? Kind::Operator
                                    : (form == Form::GuardDecl ? Kind::Guard : Kind::Constructor);
        name = *next++;
        parameters = tree.children(*next++);
        if (kind != Kind::Guard) result = *next++;
        types = *next++;
        body = *next++;
        if (kind == Kind::Operator) clauses = tree.children(*next);
    }
};

bool has_same_types(const Meaning& a, const Meaning& b) {
    return a.result == b.result &&
           std::ranges::equal(a.parameters, b.parameters, {}, &Term::elem, &Term::elem);
}

class CallableReader {
public:
    CallableReader(DialectScope& scope, NodeId node)
        : scope_(scope),
          tree_(scope.tree),
          dialect_(*scope.dialect),
          node_(node),
          written_(tree_, node),
          declared_{written_.kind, std::string(tree_.text(written_.name)),
                    tree_.where(written_.name), dialect_.declarations.size()} {}

    void read() {
        if (written_.parameters.empty())
            scope_.fail(written_.name, fmt::format("'{}' needs an operand", declared_.name));
        for (const TypeChoice& choice : scope_.choices(written_.types)) add_typing(choice);
        if (declared_.typings.empty())
            scope_.fail(written_.name, "no choice of types fits 'where'");
        const Declaration* earlier = dialect_.find(declared_.name);
        if (earlier != nullptr) return join(dialect_.declarations[earlier->number]);
        require_cpp_name();
        dialect_.declarations.push_back(std::move(declared_));
    }

private:
    void require_cpp_name() const {
        const std::string& name = declared_.name;
        if (declared_.kind != Kind::Operator) {
            if (name == "fold" || name.find('.') != std::string::npos ||
                is_taken_in_c_source(name) || std::ranges::count(adapter_members, name) > 0)
                scope_.fail(written_.name,
                            fmt::format("an adapter's function cannot be called '{}'", name));
            return;
        }
        if (name == "fold") scope_.fail(written_.name, "'fold' is a built-in name");
        for (const Declaration& each : dialect_.declarations) {
            if (each.kind == Kind::Operator && enumerator_for(each.name) == enumerator_for(name))
                scope_.fail(written_.name, fmt::format("in C++, this and '{}' are both Op::{}",
                                                       each.name, enumerator_for(name)));
        }
    }

    void join(Declaration& earlier) {
        const auto overlaps = [&](const Meaning& typing) {
            return std::ranges::any_of(earlier.typings, [&](const Meaning& other) {
                return has_same_types(typing, other);
            });
        };
        const std::string hint = "it is first declared at " + to_string(earlier.where);
        if (earlier.kind != declared_.kind || std::ranges::any_of(declared_.typings, overlaps))
            scope_.fail(written_.name, fmt::format("duplicate name '{}'", earlier.name), hint);
        bool is_alike = earlier.arity() == declared_.arity() && earlier.flags == declared_.flags &&
                        earlier.commutes == declared_.commutes;
        for (size_t i = 0; is_alike && i < earlier.arity(); i++)
            is_alike = earlier.takes_bits(i) == declared_.takes_bits(i);
        if (!is_alike) {
            scope_.fail(written_.name,
                        fmt::format("at every type, '{}' must have the same operands, flags and "
                                    "'commutes'",
                                    earlier.name),
                        hint);
        }
        earlier.typings.insert(earlier.typings.end(), declared_.typings.begin(),
                               declared_.typings.end());
    }

    void add_typing(const TypeChoice& choice) {
        Meaning meaning;
        NameTable names;
        for (const NodeId each : written_.parameters) {
            const std::vector<NodeId> parts = tree_.children(each);
            const std::string_view name = tree_.text(parts.empty() ? each : parts.front());
            if (parts.empty() && choice.empty())
                scope_.fail(each, "this has no type", "write one, or list types after 'for'");
            meaning.parameters.push_back(scope_.context.variable(
                name, parts.empty() ? choice.front().second : scope_.type(parts.back(), choice)));
            if (!names.emplace(name, meaning.parameters.back()).second)
                scope_.fail(each, "duplicate name of a parameter");
        }
        if (written_.result) meaning.result = scope_.type(*written_.result, choice);
        if (!is_allowed(choice, names)) return;
        if (written_.kind == Kind::Constructor &&
            !names.emplace("result", result_variable(scope_.context, meaning.result)).second)
            scope_.fail(scope_.place_of("result", node_),
                        "'result' names what a constructor makes");
        meaning.value =
            scope_.formula(written_.body, choice, names,
                           written_.kind == Kind::Operator ? meaning.result : Elem::Bool);
        read_clauses(meaning, choice, names);
        const auto twin = std::ranges::find_if(
            declared_.typings, [&](const Meaning& each) { return has_same_types(each, meaning); });
        if (twin == declared_.typings.end()) return declared_.typings.push_back(std::move(meaning));
        if (twin->value != meaning.value || twin->poison != meaning.poison ||
            twin->undefined != meaning.undefined || twin->arbitrary != meaning.arbitrary ||
            twin->poison_by_flag != meaning.poison_by_flag)
            scope_.fail(written_.types,
                        "the meaning depends on a type that no operand or result has");
    }

    bool is_allowed(const TypeChoice& choice, const NameTable& names) const {
        return std::ranges::all_of(written_.clauses, [&](NodeId clause) {
            if (tree_.form(clause) != Form::Where) return true;
            const Term holds = canonicalised(
                scope_.formula(tree_.children(clause).front(), choice, names, Elem::Bool));
            if (!holds.is(Op::Const))
                scope_.fail(clause, "'where' speaks of types alone", "as in width(a) < width(T)");
            return holds.is_constant(1);
        });
    }

    void read_clauses(Meaning& meaning, const TypeChoice& choice, const NameTable& names) {
        meaning.poison = meaning.undefined = meaning.arbitrary = scope_.context.truth(false);
        meaning.strict = meaning.parameters;
        for (const NodeId clause : written_.clauses) {
            const std::vector<NodeId> parts = tree_.children(clause);
            const auto widen = [&](Term& cases) {
                cases = either(cases, condition(parts.back(), choice, names));
            };
            switch (tree_.form(clause)) {
            case Form::Commutes:
                if (meaning.parameters.size() != 2 ||
                    meaning.parameters.front().elem() != meaning.parameters.back().elem())
                    scope_.fail(clause, "only two operands of one type can commute");
                declared_.commutes = true;
                break;
            case Form::Lazy:
                for (const NodeId word : parts) std::erase(meaning.strict, parameter(word, names));
                break;
            case Form::PoisonIf: widen(meaning.poison); break;
            case Form::UndefinedIf: widen(meaning.undefined); break;
            case Form::ArbitraryIf: widen(meaning.arbitrary); break;
            case Form::Flag: {
                Term& cases = meaning.poison_by_flag
                                  .try_emplace(flag(parts.front()), scope_.context.truth(false))
                                  .first->second;
                if (parts.size() > 1) widen(cases);
                break;
            }
            default: break;
            }
        }
        for (const Term each : meaning.strict)
            meaning.poison = either(meaning.poison, poison_of(each));
    }

    FlagSet flag(NodeId word) {
        const std::string name(tree_.text(word));
        const size_t number =
            std::ranges::find(dialect_.flags, enumerator_for(name), enumerator_for) -
            dialect_.flags.begin();
        if (name.find('.') != std::string::npos) scope_.fail(word, "a flag's name has no dot");
        if (number == most_flags)
            scope_.fail(word, fmt::format("a dialect has at most {} flags", most_flags));
        if (number == dialect_.flags.size()) dialect_.flags.push_back(name);
        if (dialect_.flags[number] != name)
            scope_.fail(word,
                        fmt::format("in C++, this and '{}' are one flag", dialect_.flags[number]));
        declared_.flags |= FlagSet{1} << number;
        return FlagSet{1} << number;
    }

    Term parameter(NodeId word, const NameTable& names) const {
        const auto found = names.find(tree_.text(word));
        if (found == names.end()) scope_.fail(word, "expected the name of an operand");
        return found->second;
    }

    // More poison in an operand may only give more in the result. Otherwise a flag that a pattern
    // does not name could break a proved rule.
    Term condition(NodeId root, const TypeChoice& choice, const NameTable& parameters) {
        NameTable names = parameters;
        TermSet questions;
        std::vector<NodeId> calls;
        for (uint32_t at = tree_[root].first; at <= static_cast<uint32_t>(root); at++) {
            const auto node = static_cast<NodeId>(at);
            const std::vector<NodeId> parts = tree_.children(node);
            if (tree_.form(node) != Form::Call || tree_.text(parts.front()) != "poison") continue;
            if (parts.size() != 2) scope_.fail(node, "'poison' takes the name of one operand");
            calls.push_back(node);
            questions.insert(names[tree_.text(node)] =
                                 poison_of(parameter(parts.back(), parameters)));
        }
        const Term term = scope_.formula(root, choice, names, Elem::Bool, calls);
        if (misplaced_variable(term, [&](Term each) { return questions.contains(each); }))
            scope_.fail(scope_.place_of("poison", root),
                        "a condition may not negate 'poison', or use it as a value");
        return term;
    }

    DialectScope& scope_;
    const Tree& tree_;
    Dialect& dialect_;
    NodeId node_;
    Written written_;
    Declaration declared_;
};

void read_type(DialectScope& scope, NodeId node) {
    Dialect& dialect = *scope.dialect;
    const std::vector<NodeId> parts = scope.tree.children(node);
    const std::string name(scope.tree.text(parts.front()));
    const auto is_namesake = [&](const auto& each) {
        return enumerator_for(each.first) == enumerator_for(name);
    };
    if (name == "T" || std::ranges::any_of(dialect.classes, is_namesake))
        scope.fail(parts.front(), fmt::format("duplicate name: '{}' is already a type", name));
    if (scope.tree.form(node) == Form::ClassDecl) {
        dialect.classes.emplace(name, scope.types(parts.back()));
        return;
    }
    const std::optional<Type> bits = type_named(scope.tree.text(parts.back()));
    if (!bits || bits->is_vector() || bits->elem == Elem::Index)
        scope.fail(parts.back(), "a type's bits are bool, i8 to i64, u8 to u64, f32 or f64");
    if (const auto [other, is_new] = dialect.types.emplace(bits->elem, name); !is_new) {
        scope.fail(parts.back(), fmt::format("the type '{}' already has these bits", other->second),
                   "of two integer types of one width, make one signed");
    }
    dialect.classes.emplace(name, ElemSet{bits->elem});
}

}  // namespace

void read_declaration(DialectScope& scope, NodeId node) {
    const Form form = scope.tree.form(node);
    scope.require_small(node);
    scope.dialect->text += fmt::format("{}\n", scope.tree.text(node));
    if (form == Form::TypeDecl || form == Form::ClassDecl) return read_type(scope, node);
    CallableReader(scope, node).read();
}

}  // namespace pleat
