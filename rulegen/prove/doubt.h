#pragma once

#include "rulegen/prove/verify.h"

namespace pleat {

// What to tell the author of a rule that is anything but proved.
inline std::optional<Diagnostic> doubt_about(const RuleVerdict& verdict) {
    const Rule& rule = *verdict.rule;
    const std::string subject = (rule.is_lemma ? "lemma '" : "rule '") + rule.name + "'";
    switch (verdict.status) {
    case Status::Refuted: return {{rule.where, subject + " is wrong: " + verdict.detail, ""}};
    case Status::Tested:
        return {{rule.where, subject + " is tested, not proved",
                 "it held in generated programs, which is no guarantee"}};
    case Status::Unknown:
        return {{rule.where, subject + " is not proved: " + verdict.detail,
                 "split it into cases, or state the missing step as a lemma"}};
    default: return std::nullopt;
    }
}

}  // namespace pleat
