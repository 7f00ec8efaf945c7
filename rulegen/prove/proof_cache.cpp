#include "rulegen/prove/proof_cache.h"

#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>

#include <fstream>

#include "core/logic/solver.h"

namespace pleat {

std::filesystem::path ProofCache::entry(std::string_view query) const {
    const boost::uuids::name_generator_sha1 hash(boost::uuids::uuid{});
    return folder_ / to_string(hash(Solver::version() + "\n" + std::string(query)));
}

bool ProofCache::holds(std::string_view query) const {
    std::error_code failure;
    return !folder_.empty() && std::filesystem::exists(entry(query), failure);
}

void ProofCache::add(std::string_view query) const {
    if (folder_.empty()) return;
    std::error_code failure;
    std::filesystem::create_directories(folder_, failure);
    const std::ofstream touched(entry(query));
}

}  // namespace pleat
