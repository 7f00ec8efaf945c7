#include "core/term/declared.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/support/diagnostic.h"
#include "core/term/traverse.h"

namespace pleat {
namespace {

// A call on vectors applies the scalar definition to each lane.
Term instantiated(Term term, const Definition& definition, Term call) {
    if (!term) return term;
    return transform(term, nullptr, [&](Term each) {
        const auto parameter = std::ranges::find(definition.parameters, each);
        if (parameter != definition.parameters.end())
            return call[parameter - definition.parameters.begin()];
        return call.context().make(each.op(), call.type().with(each.elem()), each.operands(),
                                   each.payload());
    });
}

const Definition* typing_of(Term call) {
    for (const Definition& each : call.context().definitions(call.symbol())) {
        if (each.body.elem() == call.elem() &&
            std::ranges::equal(each.parameters, call.operands(), {}, &Term::elem, &Term::elem))
            return &each;
    }
    return nullptr;
}

Term expanded(Term term, bool only_helpers) {
    return transform(term, Op::Declared, [&](Term call) {
        const Definition* found = typing_of(call);
        const bool stays = found == nullptr || (only_helpers && found->role != Role::Helper);
        return stays ? call : instantiated(found->body, *found, call);
    });
}

}  // namespace

std::optional<Definition> definition_of(Term call) {
    const Definition* found = typing_of(call);
    if (found == nullptr) return std::nullopt;
    Definition at_call = *found;
    at_call.parameters.assign(call.operands().begin(), call.operands().end());
    for (Term* each : {&at_call.body, &at_call.claim, &at_call.undefined})
        *each = instantiated(*each, *found, call);
    return at_call;
}

Term expand_declared(Term term) {
    return expanded(term, false);
}

Term expand_helpers(Term term) {
    return expanded(term, true);
}

Term expand_to_run(Term term) {
    const Term result = expand_declared(term);
    for (const Term call : find_all(result, Op::Declared)) {
        throw Error(
            {}, fmt::format("the operator '{}' has no definition, so it cannot run", call.name()),
            "give it one, or apply rules that replace it");
    }
    return result;
}

bool is_partial(Term term) {
    return std::ranges::any_of(find_all(term, Op::Declared), [](Term call) {
        const Definition* found = typing_of(call);
        return found != nullptr && found->undefined;
    });
}

bool is_constructed(Term term) {
    const Definition* found = term.is(Op::Declared) ? typing_of(term) : nullptr;
    return found != nullptr && found->role == Role::Constructor;
}

bool keeps_constants(Term call) {
    const Definition* found = typing_of(call);
    return found != nullptr && call.name().find('\'') == std::string_view::npos &&
           (!found->claim || found->role == Role::Constructor);
}

Symbol result_symbol(Context& context, Symbol name, size_t number) {
    return context.intern(fmt::format("{}.{}", context.text(name), number));
}

// No part of a name can start with a digit.
std::string_view written_suffix(Term call) {
    const std::string_view name = call.name();
    const size_t dot = name.find_last_not_of("0123456789");
    return name.substr(name[dot] == '.' ? dot : name.size());
}

std::string_view written_name(Term call) {
    const std::string_view name = call.name();
    return name.substr(0, std::min(name.find('\''), name.size() - written_suffix(call).size()));
}

Symbol private_symbol(Context& context, std::string_view name) {
    return context.intern(fmt::format("{}'", name));
}

}  // namespace pleat
