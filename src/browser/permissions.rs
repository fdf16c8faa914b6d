//! Grants a context the permissions that a scenario names.

use serde_json::json;

use crate::{
    cdp::{
        Session, commands, {self},
    },
    driver::PERMISSIONS,
    model::Fallible,
};

/// A full browser lets a page write to the clipboard after a gesture, and the headless shell would ask first.
pub fn allow_copying(browser: &Session, context_id: &str) {
    browser.post(commands::SetPermission {
        permission: json!({"name": "clipboard-write", "allowWithoutSanitization": false}),
        setting: "granted",
        browser_context_id: context_id.into(),
    });
}

/// The older command also denies every other permission, so it is used for as long as the browser has it.
pub async fn grant_permissions(browser: &Session, context_id: &str, names: &[String]) -> Fallible {
    let granted = PERMISSIONS
        .iter()
        .filter(|(name, _)| names.iter().any(|own| own == name));
    let permissions = granted
        .flat_map(|(_, for_protocol)| for_protocol.iter().map(ToString::to_string))
        .collect();
    match browser
        .send(commands::GrantPermissions {
            permissions,
            browser_context_id: context_id.into(),
        })
        .await
    {
        Err(cdp::Error::Refused(reason)) if reason.contains("wasn't found") => {}
        reply => return Ok(reply.map(drop)?),
    }
    for name in names {
        browser
            .send(commands::SetPermission {
                permission: json!({"name": name}),
                setting: "granted",
                browser_context_id: context_id.into(),
            })
            .await?;
    }
    Ok(())
}
