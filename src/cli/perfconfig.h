// The keys of perf's configuration that bear on us. Most stand for a flag that was not given.
#pragma once

#include "base/config.h"

// Reads $PERF_CONFIG, or else /etc/perfconfig and ~/.perfconfig. It keeps the keys that we know,
// with each truth value as "true" or "false", and warns of a value that a key cannot have.
struct psym_error *cli_read_perfconfig(struct psym_config *config, const struct psym_diag *diag);

// The last setting of `key`, or NULL.
const struct psym_setting *cli_setting(const struct psym_config *config, const char *key);

static inline const char *cli_setting_value(const struct psym_config *config, const char *key)
{
	const struct psym_setting *setting = cli_setting(config, key);
	return setting ? setting->value : NULL;
}

// What the configuration says of one flag of a command.
struct cli_configured_flag {
	const struct psym_setting *setting; // NULL if it says nothing
	bool on; // for a flag without a value
	const char *unless; // a flag that overrides it too, or NULL
};

struct cli_configured_flag cli_configured_flag(const struct psym_config *config,
					       const char *command, const char *flag);
