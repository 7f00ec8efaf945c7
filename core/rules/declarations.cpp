#include "core/rules/declarations.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/rules/well_formed.h"
#include "core/term/build.h"
#include "core/term/traverse.h"

namespace pleat {
namespace {

constexpr size_t most_typings = 4096;

// A lemma's name has a definition under a name that no text can spell.
Symbol lemma_symbol(Context& context, std::string_view name) {
    return context.intern(fmt::format("lemma {}", name));
}

// So has a guard's, which tells it from an operator.
Symbol guard_symbol(Context& context, std::string_view name) {
    return context.intern(fmt::format("guard {}", name));
}

std::vector<Elem> types_listed(const Elaborator& names, NodeId group) {
    const Tree& tree = names.tree();
    ElemSet all;
    for (const NodeId word : tree.children(group)) {
        if (tree.form(word) != Form::Word) continue;
        const std::optional<ElemSet> listed = class_named(tree.text(word));
        if (!listed) {
            names.fail(word, fmt::format("unknown type '{}'", tree.text(word)),
                       "list index, bool, types such as u8 or f32, or the classes int, uint and "
                       "float");
        }
        all = all | *listed;
    }
    return (all == ElemSet() ? only_index : all).members();
}

// The parts of a declaration. A lemma or a guard lists no results, and is a bool.
struct Declaration {
    NodeId word{};
    std::vector<NodeId> parameters;
    std::vector<NodeId> results;
    NodeId types{};
    std::optional<NodeId> body;  // Or, for what has no definition, the claim.
    bool has_definition = true;
    std::optional<NodeId> undefined;

    Declaration(const Elaborator& names, NodeId node) {
        const Tree& tree = names.tree();
        const std::vector<NodeId> parts = tree.children(node);
        const Form form = tree.form(node);
        auto next = parts.begin();
        word = *next++;
        parameters = tree.children(*next++);
        if (form != Form::Lemma && form != Form::GuardDecl) {
            results = tree.form(*next) == Form::Group ? tree.children(*next) : std::vector{*next};
            if (results.empty()) names.fail(*next, "expected the type of a result");
            ++next;
        }
        types = *next++;
        body = *next++;
        has_definition = form != Form::ConstructorDecl && tree.form(*body) != Form::Group;
        if (tree.form(*body) == Form::Group) {
            const std::vector<NodeId> claim = tree.children(*body);
            body = claim.empty() ? std::nullopt : std::optional(claim.front());
        }
        for (const NodeId clause :
             next == parts.end() ? std::vector<NodeId>() : tree.children(*next)) {
            if (tree.form(clause) == Form::Private) continue;
            if (tree.form(clause) != Form::UndefinedIf)
                names.fail(clause, "only the operator of a dialect can have this clause");
            if (undefined) names.fail(clause, "'undefined' is given twice", "join the two with ||");
            undefined = tree.children(clause).front();
        }
    }
};

class DeclarationReader {
public:
    DeclarationReader(Elaborator& names, NodeId node)
        : names_(names), context_(names.context()), parts_(names, node) {}

    std::string_view name() const { return names_.tree().text(parts_.word); }
    [[noreturn]] void fail(std::string message, std::string hint = "") const {
        names_.fail(parts_.word, std::move(message), std::move(hint));
    }

    void require_callable() const {
        if (is_builtin_function(name()) || name() == "T")
            fail(fmt::format("'{}' is a built-in name", name()));
        if (parts_.parameters.empty()) fail(fmt::format("'{}' needs an operand", name()));
    }
    void require_new() const {
        if (!context_.definitions(context_.intern(name())).empty())
            fail(fmt::format("duplicate name: '{}' is already an operator or a guard", name()));
    }

    std::vector<Definition> definitions(Symbol symbol, Role role = Role::Operator) {
        if (role == Role::Helper && !parts_.has_definition)
            fail("a helper needs a definition",
                 "it stands for that wherever no rule takes it apart");
        std::vector<Definition> typings;
        for_each_typing(names_, parts_.types, [&](Elem, const std::string&) {
            Definition each = definition(symbol);
            each.role = role;
            if (std::ranges::count(typings, each) == 0) typings.push_back(std::move(each));
        });
        return typings;
    }

private:
    Term checked(NodeId node, Term term, const std::vector<Term>& variables) const {
        require_total(term, names_.tree(), node, "a definition");
        term = expand_declared(with_guards_marked(term));
        check_well_formed(term, variables, names_.tree(), node);
        return term;
    }

    Definition definition(Symbol symbol) {
        std::vector<Term> results;
        for (const NodeId each : parts_.results) {
            results.push_back(context_.variable(fmt::format("result'{}", results.size()),
                                                names_.type_named_by(each)));
        }
        const Type type = results.empty() ? Elem::Bool : tuple(results).type();
        for (const NodeId each : parts_.parameters) names_.infer(each);
        Term body = context_.truth(true);
        if (parts_.has_definition) {
            body = names_.expression(*parts_.body, type);
        } else if (parts_.body) {
            names_.bind("result", tuple(results));
            ErrorList errors;
            errors.attempt([&] { body = names_.expression(*parts_.body, Elem::Bool); });
            names_.unbind("result");
            errors.throw_if_any();
        }
        Definition made;
        for (const NodeId each : parts_.parameters) {
            const Term parameter = names_.build(each);
            if (std::ranges::count(made.parameters, parameter) > 0)
                names_.fail(each, "duplicate name of a parameter");
            made.parameters.push_back(parameter);
        }
        if (const std::optional<NodeId> node = parts_.undefined)
            made.undefined = checked(*node, names_.expression(*node, Elem::Bool), made.parameters);

        std::vector<Term> variables = made.parameters;
        if (!parts_.has_definition)
            variables.insert(variables.end(), results.begin(), results.end());
        std::vector<Term> values;
        for (const Term each : results_of(body))
            values.push_back(checked(parts_.body.value_or(parts_.word), each, variables));
        made.body = tuple(values);
        if (parts_.has_definition) return made;

        TermMap<Term> calls;
        for (size_t i = 0; i < results.size(); i++) {
            const Symbol own = results.size() == 1 ? symbol : result_symbol(context_, symbol, i);
            const Term call = context_.make(Op::Declared, results[i].type(), made.parameters,
                                            static_cast<int64_t>(own));
            calls[std::exchange(results[i], call)] = call;
        }
        made.claim = substitute(std::exchange(made.body, tuple(results)), calls);
        return made;
    }

    Elaborator& names_;
    Context& context_;
    Declaration parts_;
};

void define(Context& context, Symbol symbol, const std::vector<Definition>& typings) {
    for (const Definition& each : typings) {
        context.define(symbol, each);
        const Terms results = results_of(each.body);
        for (size_t i = 0; results.size() > 1 && i < results.size(); i++) {
            Definition one = each;
            one.body = results[i];
            context.define(result_symbol(context, symbol, i), std::move(one));
        }
    }
}

}  // namespace

void for_each_typing(Elaborator& names, NodeId types,
                     const std::function<void(Elem, const std::string&)>& read) {
    const Tree& tree = names.tree();
    std::map<std::string_view, std::vector<Elem>> variables;
    const std::vector<Elem> firsts = types_listed(names, types);
    size_t count = 1;
    for (const NodeId each : tree.children(types)) {
        if (tree.form(each) != Form::TypeVariable) continue;
        const NodeId word = tree.children(each).front();
        const std::string_view name = tree.text(word);
        if (name == "T" || is_builtin_function(name) || variables.contains(name))
            names.fail(word, fmt::format("duplicate name: '{}' already has a meaning", name));
        count *= (variables[name] = types_listed(names, tree.children(each).back())).size();
        if (count * firsts.size() > most_typings)
            names.fail(word, fmt::format("these are over {} combinations of types", most_typings));
    }
    std::optional<Error> first_error;
    bool is_typed = false;
    for (size_t number = 0; number < count * firsts.size(); number++) {
        names.unbind_types();
        names.restart(firsts[number / count]);
        std::string others;
        size_t place = count;
        for (const auto& [name, choices] : variables) {
            const Elem chosen = choices[number / (place /= choices.size()) % choices.size()];
            names.bind_type(name, chosen);
            others += fmt::format(", {} = {}", name, name_of(chosen));
        }
        try {
            read(firsts[number / count], others);
            is_typed = true;
        } catch (const Error& error) {
            if (variables.empty()) throw;
            if (!first_error) first_error = error;
        }
    }
    names.unbind_types();
    if (!is_typed) throw Error(first_error.value().diagnostics());
}

bool is_private(const Tree& tree, NodeId declaration) {
    const std::vector<NodeId> clauses = tree.children(tree.children(declaration).back());
    return std::ranges::any_of(clauses,
                               [&](NodeId each) { return tree.form(each) == Form::Private; });
}

void declare_operator(Elaborator& names, NodeId declaration) {
    Context& context = names.context();
    DeclarationReader reader(names, declaration);
    reader.require_callable();
    const bool is_helper = names.tree().form(declaration) == Form::HelperDecl;
    const bool is_hidden = is_private(names.tree(), declaration);
    if (is_helper && is_hidden) reader.fail("a helper cannot be private");
    const Symbol symbol =
        is_hidden ? private_symbol(context, reader.name()) : context.intern(reader.name());
    const std::vector<Definition> typings =
        reader.definitions(symbol, is_helper ? Role::Helper : Role::Operator);
    const std::span<const Definition> earlier = context.definitions(symbol);
    if (earlier.empty()) return define(context, symbol, typings);
    if (!std::ranges::equal(earlier, typings)) {
        reader.fail(fmt::format("duplicate name: the operator '{}' already has another definition",
                                reader.name()));
    }
}

void declare_guard(Elaborator& names, NodeId declaration) {
    Context& context = names.context();
    DeclarationReader reader(names, declaration);
    reader.require_callable();
    reader.require_new();
    const std::vector<Definition> typings = reader.definitions(context.intern(reader.name()));
    define(context, context.intern(reader.name()), typings);
    define(context, guard_symbol(context, reader.name()), typings);
}

void declare_constructor(Elaborator& names, NodeId declaration) {
    DeclarationReader reader(names, declaration);
    reader.require_callable();
    reader.require_new();
    const Symbol symbol = names.context().intern(reader.name());
    define(names.context(), symbol, reader.definitions(symbol, Role::Constructor));
}

std::span<const Definition> declare_lemma(Elaborator& names, NodeId declaration) {
    Context& context = names.context();
    DeclarationReader reader(names, declaration);
    const Symbol symbol = lemma_symbol(context, reader.name());
    if (!context.definitions(symbol).empty())
        reader.fail(fmt::format("duplicate name: there is already a lemma '{}'", reader.name()));
    define(context, symbol, reader.definitions(symbol));
    return context.definitions(symbol);
}

std::span<const Definition> lemma_named(Context& context, std::string_view name) {
    return context.definitions(lemma_symbol(context, name));
}

Term with_guards_marked(Term term) {
    Context& context = term.context();
    return transform(term, Op::Declared, [&](Term call) {
        return context.definitions(guard_symbol(context, call.name())).empty()
                   ? call
                   : context.make(Op::Guard, Elem::Bool, {call});
    });
}

}  // namespace pleat
