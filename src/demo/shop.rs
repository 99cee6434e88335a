//! The demo's vendor: a list of orders behind a key, on loopback.

use std::future::IntoFuture as _;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::IntoResponse;
use axum::routing::{delete, get};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::Mutex;

use crate::error::Result;

pub struct Shop {
    pub address: SocketAddr,
    pub key: String,
}

/// An order's id is its position, counted from 1. A cancelled order leaves a gap.
type Orders = State<Arc<Mutex<Vec<Option<Value>>>>>;

impl Shop {
    /// Starts the shop, which serves until the program ends.
    pub async fn start() -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let shop = Self { address: listener.local_addr()?, key: graft_storage::random_token("shop_")[..21].to_owned() };
        let first = json!({ "id": 1, "item": "Espresso beans, 1 kg", "quantity": 4 });
        let router = Router::new()
            .route("/orders", get(list).post(create))
            .route("/orders/{id}", delete(cancel))
            .layer(middleware::from_fn_with_state(format!("Bearer {}", shop.key), check_key))
            .with_state(Arc::new(Mutex::new(vec![Some(first)])));
        tokio::spawn(axum::serve(listener, router).into_future());
        Ok(shop)
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

async fn check_key(State(expected): State<String>, request: Request, next: Next) -> impl IntoResponse {
    match request.headers().get("authorization") {
        Some(given) if *given == expected => Ok(next.run(request).await),
        _ => Err(StatusCode::UNAUTHORIZED),
    }
}

async fn list(orders: Orders) -> Json<Value> {
    Json(orders.lock().await.iter().flatten().cloned().collect())
}

async fn create(orders: Orders, Json(new): Json<Value>) -> Json<Value> {
    let mut orders = orders.lock().await;
    let order = json!({ "id": orders.len() + 1, "item": new["item"], "quantity": new["quantity"] });
    orders.push(Some(order.clone()));
    Json(order)
}

async fn cancel(orders: Orders, Path(id): Path<usize>) -> impl IntoResponse {
    let order = orders.lock().await.get_mut(id.wrapping_sub(1)).and_then(Option::take);
    order.map(|order| Json(json!({ "cancelled": order }))).ok_or(StatusCode::NOT_FOUND)
}
