#include "core/dialect/rule_typing.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <utility>

namespace pleat {
namespace {

// Narrows each part's set of types until every call has a typing for all that are left.
class Narrowing {
public:
    Narrowing(const DialectScope& scope, const TypeChoice& choice, std::span<const PartText> texts,
              DialectInstance& instance)
        : scope_(scope), texts_(texts), instance_(instance), at_(scope.text(choice)) {
        ElemSet declared;
        for (const auto& entry : scope.dialect->types) declared = declared | ElemSet{entry.first};
        types_.assign(texts.size(), declared);
        for (size_t i = 0; i < texts.size(); i++) {
            if (is_guard(i)) types_[i] = only_bool;
            narrow(i, texts[i].allowed);
            for (const NodeId word : texts[i].written_types) narrow(i, {scope.type(word, choice)});
        }
    }

    void settle() {
        propagate();
        // Variables go first, since an operand that is `T` may decide the result.
        for (const bool wants_variables : {true, false}) {
            for (size_t i = 0; i < types_.size(); i++) {
                const RulePart& part = instance_.parts[i];
                const bool is_variable = part.kind != RulePart::Kind::Call && !part.name.empty();
                if (is_variable == wants_variables && types_[i].has(instance_.type) &&
                    narrow(i, {instance_.type}))
                    propagate();
            }
        }
        for (size_t i = 0; i < types_.size(); i++) {
            RulePart& part = instance_.parts[i];
            if (types_[i].members().size() > 1) {
                scope_.fail(texts_[i].node,
                            fmt::format("type clash: at {}, this is {}", at_, names(types_[i])),
                            "write its type, as in x:U, or list other types after 'for'");
            }
            part.type = types_[i].members().front();
            while (part.callee != nullptr && !fits(i, part.meaning())) part.typing++;
        }
    }

private:
    bool is_guard(size_t part) const {
        const Declaration* callee = instance_.parts[part].callee;
        return callee != nullptr && callee->kind == Declaration::Kind::Guard;
    }

    std::string names(ElemSet set) const {
        std::vector<std::string> all;
        for (const auto& [bits, name] : scope_.dialect->types) {
            if (set.has(bits)) all.push_back(name);
        }
        return all.empty() ? "of no type" : fmt::format("{}", fmt::join(all, " or "));
    }

    // Whether that changed anything.
    bool narrow(size_t part, ElemSet allowed) {
        if ((types_[part] & allowed) == ElemSet()) {
            scope_.fail(texts_[part].node, fmt::format("type clash: at {}, {} where {} is needed",
                                                       at_, names(types_[part]), names(allowed)));
        }
        const ElemSet before = std::exchange(types_[part], types_[part] & allowed);
        return before != types_[part];
    }

    bool fits(size_t part, const Meaning& typing) const {
        return types_[part].has(typing.result) &&
               std::ranges::equal(instance_.parts[part].operands, typing.parameters,
                                  [&](size_t operand, Term parameter) {
                                      return types_[operand].has(parameter.elem());
                                  });
    }

    bool narrow_call(size_t call) {
        const RulePart& part = instance_.parts[call];
        ElemSet results;
        std::vector<ElemSet> operands(part.operands.size());
        for (const Meaning& typing : part.callee->typings) {
            if (!fits(call, typing)) continue;
            results = results | ElemSet{typing.result};
            for (size_t i = 0; i < operands.size(); i++)
                operands[i] = operands[i] | ElemSet{typing.parameters[i].elem()};
        }
        if (results == ElemSet()) {
            std::vector<std::string> given(operands.size());
            std::ranges::transform(part.operands, given.begin(),
                                   [&](size_t each) { return names(types_[each]); });
            scope_.fail(texts_[call].node,
                        fmt::format("type clash: at {}, there is no {}({}){}", at_,
                                    part.callee->name, fmt::join(given, ", "),
                                    is_guard(call) ? "" : " -> " + names(types_[call])));
        }
        bool has_changed = narrow(call, results);
        for (size_t i = 0; i < operands.size(); i++)
            has_changed |= narrow(part.operands[i], operands[i]);
        return has_changed;
    }

    void propagate() {
        for (bool has_changed = true; has_changed;) {
            has_changed = false;
            for (size_t i = 0; i < types_.size(); i++) {
                if (instance_.parts[i].callee != nullptr) has_changed |= narrow_call(i);
            }
            has_changed |= narrow(instance_.replacement, types_[instance_.pattern]);
            has_changed |= narrow(instance_.pattern, types_[instance_.replacement]);
        }
    }

    const DialectScope& scope_;
    std::span<const PartText> texts_;
    DialectInstance& instance_;
    std::string at_;
    std::vector<ElemSet> types_;
};

}  // namespace

void settle_types(const DialectScope& scope, const TypeChoice& choice,
                  std::span<const PartText> texts, DialectInstance& instance) {
    Narrowing(scope, choice, texts, instance).settle();
}

}  // namespace pleat
