/* JdbcDataSource's attributes. Any option of a url may also be given as one. */
#include "sources/source.h"

#define NO_EFFECT "Accepted, with no effect: each statement is streamed, and commits by itself."

const DataSourceType jdbc_data_source = {
    .name = "JdbcDataSource",
    .options =
        (const OptionSpec[]){
            {"url", "A JDBC URL, or `odbc:` and a connection string.", false},
            {"jndiName", "Takes the properties `jndi.NAME.url`, `.user` and `.password`.", false},
            {"user", "The user; by default the url's.", false},
            {"password", "The password; by default the url's.", false},
            {"encryptKeyFile", "The file with the key that decrypts `password`.", false},
            {"driver", "A JDBC driver's class; nothing is loaded, and the url decides.", false},
            {"convertType", "`true` reads a field's column as its type, and others as text.",
             false},
            {"maxRows", "The most rows that a query gives; by default there is no limit.", false},
            {"timeZone", "The zone of timestamps that have none; by default it is unknown.", false},
            {"connections",
             "How many of an entity's unbatched queries run at once; 4. With 1, nothing is read "
             "ahead.",
             false},
            {"silenceTimeout", "The longest wait for the server, in seconds; 3600.", false},
            {"batchSize", NO_EFFECT, false},
            {"readOnly", NO_EFFECT, false},
            {"autoCommit", NO_EFFECT, false},
            {"transactionIsolation", NO_EFFECT, false},
            {"holdability", NO_EFFECT, false},
            {0},
        },
};
