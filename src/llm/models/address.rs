//! The providers whose address depends on the user's account.

use anyhow::{Context, Result, ensure};
use reqwest::Url;

use super::logins::Login;
use super::secret::Variables;
use crate::protocol::Model;

pub const CLOUDFLARE_GATEWAY: &str = "cloudflare-ai-gateway";
pub const AZURE_BASE_URL: &str = "AZURE_OPENAI_BASE_URL";
pub const AZURE_RESOURCE: &str = "AZURE_OPENAI_RESOURCE_NAME";

const AZURE_DOMAINS: [&str; 3] = [".openai.azure.com", ".cognitiveservices.azure.com", ".ai.azure.com"];

/// The variables that fill in the provider's address, each with what to call it when asking.
pub fn account_variables(provider: &str) -> &'static [(&'static str, &'static str)] {
    const CLOUDFLARE: [(&str, &str); 2] =
        [("CLOUDFLARE_ACCOUNT_ID", "Cloudflare account ID"), ("CLOUDFLARE_GATEWAY_ID", "Cloudflare AI Gateway ID")];
    match provider {
        CLOUDFLARE_GATEWAY => &CLOUDFLARE,
        "cloudflare-workers-ai" => &CLOUDFLARE[..1],
        _ => &[],
    }
}

/// Those variables with their values.
pub fn account<'a>(provider: &str, variables: Variables<'a>) -> Result<Vec<(&'static str, &'a str)>> {
    let missing = |name| format!("{provider} needs {name}. Set it, or run `pim auth login {provider}`.");
    let with_value = |&(name, _)| Ok((name, variables.get(name).with_context(|| missing(name))?));
    account_variables(provider).iter().map(with_value).collect()
}

/// The address to use instead of the model's own, if there is one.
pub fn of_model(model: &Model, variables: Variables) -> Result<Option<String>> {
    if model.provider == "azure" {
        return azure(model, variables).map(Some);
    }
    if model.api == "azure-openai-responses" {
        // The variables are for the built-in provider: this one's key belongs to its own address.
        return with_azure_path(&model.base_url).map(Some);
    }
    let fill = |address: String, (name, value)| address.replace(&format!("{{{name}}}"), value);
    let address = account(&model.provider, variables)?.into_iter().fold(model.base_url.clone(), fill);
    Ok((address != model.base_url).then_some(address))
}

fn azure(model: &Model, variables: Variables) -> Result<String> {
    let address = match (variables.get(AZURE_BASE_URL), variables.get(AZURE_RESOURCE)) {
        (Some(address), _) => address.to_owned(),
        (None, Some(resource)) => of_azure_resource(resource)?,
        (None, None) => model.base_url.clone(),
    };
    ensure!(!address.is_empty(), "Azure needs your resource's address. Set {AZURE_BASE_URL} or {AZURE_RESOURCE}.");
    with_azure_path(&address)
}

pub fn of_azure_resource(name: &str) -> Result<String> {
    ensure!(is_label(name), "{AZURE_RESOURCE} is not a resource name. Put an address in {AZURE_BASE_URL}.");
    Ok(format!("https://{name}.openai.azure.com/openai/v1"))
}

/// The portal shows a resource's address in several forms. All of them mean its OpenAI path.
pub fn with_azure_path(address: &str) -> Result<String> {
    let mut url = Url::parse(address).ok().filter(Url::has_host).with_context(|| {
        format!("The Azure address is not a URL. Write it as https://NAME.openai.azure.com in {AZURE_BASE_URL}.")
    })?;
    let on_azure = url.host_str().is_some_and(|host| AZURE_DOMAINS.iter().any(|domain| host.ends_with(domain)));
    if on_azure && ["", "/openai", "/openai/v1/responses"].contains(&url.path().trim_end_matches('/')) {
        url.set_path("/openai/v1");
        url.set_query(None);
    }
    Ok(url.as_str().trim_end_matches('/').to_owned())
}

/// A Copilot token names the host that serves its plan.
pub fn of_copilot_login(login: &Login) -> Option<String> {
    let from_token = login.access.split(';').find_map(|part| part.strip_prefix("proxy-ep="));
    let from_token =
        from_token.map(|host| host.strip_prefix("proxy.").map_or(host.into(), |rest| format!("api.{rest}")));
    let enterprise = || {
        let domain = login.enterprise_url.as_deref()?;
        Some(format!("copilot-api.{}", domain.trim_start_matches("https://").split('/').next()?))
    };
    from_token.or_else(enterprise).filter(|host| host.split('.').all(is_label)).map(|host| format!("https://{host}"))
}

/// Whether `text` is one part of a host name, and so cannot turn the address into another host's.
pub fn is_label(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}
